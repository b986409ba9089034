"""What `covote --help` lists. It loads no command, and so answers at once."""

from typing import NamedTuple


class CommandHelp(NamedTuple):
    does: str
    example: str


SECTIONS = {
    "Label a folder of pictures": {
        "label": CommandHelp("Label them alone or as a team.", "photos --classes oak,ash"),
        "add": CommandHelp("Add more pictures.", "photos-study more-photos"),
        "classes": CommandHelp("Add or rename a class.", "photos-study --add birch"),
        "dataset": CommandHelp(
            "Write labels, class folders and a classifier.", "photos-study --out trees"
        ),
    },
    "Make a study": {
        "demo": CommandHelp("Run a small simulated study, up to its report.", ""),
        "init": CommandHelp("Make a study from pictures.", "my-study --images photos"),
        "plan": CommandHelp(
            "Plot accuracy against cost, before anyone is paid.",
            "my-study --worker-accuracy 0.8 --out plan",
        ),
        "rehearse": CommandHelp("Send simulated people through it.", "my-study --participants 10"),
        "copy": CommandHelp("Make the same study anew, for other people.", "pilot my-study"),
    },
    "Run it": {
        "serve": CommandHelp("Serve the study and its dashboard.", "my-study"),
        "password": CommandHelp("Set the dashboard's password.", "my-study"),
        "status": CommandHelp("Show progress, quality and money.", "my-study"),
        "exclude": CommandHelp(
            "Stop counting someone's votes.", 'my-study p-0a1b2c3d4e --reason "too fast"'
        ),
        "link": CommandHelp("Give someone their private link again.", "my-study p-0a1b2c3d4e"),
        "erase": CommandHelp("Delete someone's data for good.", "my-study p-0a1b2c3d4e"),
        "backup": CommandHelp("Copy a study with its data.", "my-study --out safe"),
        "export": CommandHelp(
            "Write the data as CSV, and a methods paragraph.", "my-study --out data"
        ),
    },
    "Recruit and pay": {
        "recruit": CommandHelp("Open and close places.", "launch my-study --places 5"),
        "pay": CommandHelp("Pay everyone who is owed.", "my-study"),
        "settle": CommandHelp("Decide a case that `pay` flagged.", "my-study p-0a1b2c3d4e --paid"),
        "ledger": CommandHelp("Write the record of money.", "my-study --out ledger.csv"),
        "stand-in": CommandHelp("Imitate a recruiter, with pretend money.", "my-study"),
    },
    "Networks (need the extra `ml`)": {
        "embed": CommandHelp("Turn the pictures into feature vectors.", "my-study"),
        "score": CommandHelp("Score the pictures with a network.", "my-study --model resnet18"),
        "finetune": CommandHelp(
            "Fine-tune a network on your pictures.", "--images photos --out tuned"
        ),
        "filter": CommandHelp(
            "Get expert labels from a lay crowd.", "init birds --images known --unlabelled pool"
        ),
    },
    "Analyse": {
        "aggregate": CommandHelp(
            "Combine votes and scores into labels.", "votes.csv --scores resnet.csv --out results"
        ),
        "pair": CommandHelp(
            "Fit the paper's model to one pair.", "my-study --members human,resnet18 --out pair"
        ),
        "complementarity": CommandHelp(
            "Find out if a person and a model beat two of either.", "my-study --out analysis"
        ),
        "behaviour": CommandHelp(
            "Compare groups, and see how people take advice.", "my-study --out behaviour"
        ),
    },
}
COMMANDS = {name: one for section in SECTIONS.values() for name, one in section.items()}


def overview() -> str:
    """A paragraph that starts with a backspace is not wrapped again."""
    width = max(map(len, COMMANDS)) + 1
    paragraphs = ["Image labels from people and neural networks together."]
    for title, section in SECTIONS.items():
        lines = ["\b", f"{title}:"]
        for name, (does, example) in section.items():
            lines += [
                f"  {name:{width}}{does}",
                f"  {'':{width}}$ covote {name} {example}".rstrip(),
            ]
        paragraphs.append("\n".join(lines))
    return "\n\n".join([*paragraphs, "`covote COMMAND --help` lists a command's options."])
