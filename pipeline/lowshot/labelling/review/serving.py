"""`lowshot review`: from its arguments to a running server."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from waitress import create_server

from lowshot.base.console import say
from lowshot.base.errors import LowshotError
from lowshot.labelling.arguments import checked_outs
from lowshot.labelling.decisions import Decision, decisions_path
from lowshot.labelling.exports import is_export
from lowshot.labelling.labeller import Labeller
from lowshot.labelling.review.learning import Learner
from lowshot.labelling.review.reading import AnyRow, Listing, read_listing
from lowshot.labelling.review.server import LOOPBACK, make_app
from lowshot.labelling.review.session import NO_LABELLER, Session
from lowshot.labelling.teaching import class_names, model_for, opened


def _labeller_for(listing: Listing, saved: Path | None, method: str | None) -> Labeller | None:
    if saved is None and listing.record and listing.record.labeller_path.is_file():
        saved = listing.record.labeller_path
    return opened(saved, method) if saved else None


def open_session(
    path: Path,
    *,
    out: Path | None = None,
    save: Path | None = None,
    classes: str | None = None,
    labeller: Path | None = None,
    method: str | None = None,
    encoder: str | None = None,
) -> Session:
    listing, out = read_listing(path), out or path.with_name(f"{path.stem}.reviewed.csv")
    checked_outs([path, decisions_path(path), labeller], out=out, save=save)
    if is_export(out):
        raise LowshotError("review writes CSV. To export, run find or label with the decisions.")
    if not listing.videos:
        raise LowshotError(f"{path} has no rows to review.")
    names = [] if classes is None else class_names(classes)
    if (first := _labeller_for(listing, labeller, method)) is None:
        if save:
            raise LowshotError(f"there is no labeller to --save for {path}. Give --labeller.")
        say(NO_LABELLER)
        return Session(listing, names, out, None)
    names = list(dict.fromkeys(names + first.classes))
    if listing.kind == "hits" and first.examples is None and first.class_text is None:
        # That of `search` has only the name of what was searched for.
        rows = [replace(row, label=row.label or names[0]) for row in listing.rows]
        listing, first = replace(listing, rows=rows), replace(first, classes=[])
    learner = Learner(listing, first, model_for(first, encoder))

    def learn(decisions: Sequence[Decision]) -> list[AnyRow]:
        rows = learner(decisions)
        if save and learner.labeller.classes:
            learner.labeller.save(save)
        return rows

    return Session(listing, names, out, learn)


@contextmanager
def reviewing_alone(path: Path) -> Iterator[None]:
    """Two servers would write over each other's decisions. The lock ends with the process."""
    if not path.is_file():
        raise LowshotError(f"there is no file {path}. Give one from label, find or search.")
    lock = FileLock(path.with_name(f".{decisions_path(path).name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise LowshotError(f"{path} is already being reviewed. Stop that review first.") from None
    try:
        yield
    finally:
        lock.release()


def serve(session: Session, port: int) -> None:
    """Until Ctrl-C. With the port 0, a free one is taken."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    token, saved = secrets.token_urlsafe(), session.checklist.path
    try:
        server = create_server(make_app(session, token), host=LOOPBACK, port=port, threads=8)
    except OSError as error:
        raise LowshotError(f"--port {port} cannot be used: {error.strerror}.") from None
    say(f"Each decision is saved to {saved}, and all rows to {session.out}. Ctrl-C stops. Open:")
    print(f"http://{LOOPBACK}:{server.effective_port}/?token={token}", flush=True)
    server.run()
    session.write_out()
    if count := len(session.checklist.decisions):
        say(f"\n{count} decisions are in {saved}. To teach them, add --examples {saved}.")
