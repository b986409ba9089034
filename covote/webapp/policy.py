"""The content security policy: nothing from another host, and no inline script or style."""

from collections.abc import Sequence

NOWHERE = ("'none'",)


def content_policy(framed_by: Sequence[str] = (), posts_to: Sequence[str] = ()) -> str:
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
        f"connect-src 'self'; base-uri 'none'; form-action {' '.join(posts_to or NOWHERE)}; "
        f"frame-ancestors {' '.join(framed_by or NOWHERE)}"
    )


# On every reply that does not set its own.
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # the address holds the worker's id
    "Content-Security-Policy": content_policy(),
    "Cache-Control": "no-store",
}
