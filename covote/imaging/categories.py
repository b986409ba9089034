"""The 16 categories of ImageNet-16H, in the order that Steyvers et al. 2022 list them.

Which of ImageNet's 1,000 classes belong to each is from Geirhos et al. 2018, "Generalisation in
humans and deep neural networks" (CC BY 4.0).
"""


def _run(first: int, last: int, but: tuple[int, ...] = ()) -> list[int]:
    return [index for index in range(first, last + 1) if index not in but]


IMAGENET_INDICES: dict[str, list[int]] = {
    "chair": [423, 559, 765, 857],
    "oven": [766],
    "knife": [499],
    "bottle": [440, 720, 737, 898, 899, 901, 907],
    "keyboard": [508, 878],
    "clock": [409, 530, 892],
    "boat": [472, 554, 625, 814, 914],
    "bicycle": [444, 671],
    "airplane": [404],
    "truck": [555, 569, 656, 675, 717, 734, 864, 867],
    "car": [436, 511, 817],
    "elephant": [385, 386],
    "bear": _run(294, 297),
    "dog": _run(152, 268, but=(192, 204, 227, 242, 251, 258, 260, 264)),
    "cat": _run(281, 286),
    "bird": _run(8, 24, but=(9, 17, 21))
    + _run(80, 100, but=(84, 85, 86, 97))
    + _run(127, 145, but=(134,)),
}
