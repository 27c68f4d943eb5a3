"""The page's web application. It answers only its own page, and plays only the listed videos."""

import secrets
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Annotated, Literal

from flask import Flask, Response, abort, jsonify, request
from pydantic import Field
from werkzeug.exceptions import HTTPException

from lowshot.base.errors import LowshotError
from lowshot.base.schema import Natural, Positive, Section, Weight, parse
from lowshot.base.templates import render
from lowshot.labelling.decisions import Place
from lowshot.labelling.excerpts import PREVIEWS, excerpt, length_and_rate
from lowshot.labelling.review.session import Session

LOOPBACK = "127.0.0.1"
_PREVIEWS_KEPT = 16
_MAX_REQUEST_BYTES = 16_384


class _Span(Section):
    start_s: Weight | None = None
    end_s: Positive | None = None


class _Preview(_Span):
    format: Literal["mp4", "webm"] = "mp4"


class _Decided(_Span):
    video: Natural
    label: Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
    instead_of: _Span | None = None


def _refuse_strangers(token: str) -> None:
    # Another site's name may resolve to this machine. The port may differ behind an SSH tunnel.
    if request.host.partition(":")[0] not in (LOOPBACK, "localhost"):
        abort(403, "This server answers only to 127.0.0.1 and localhost.")
    site = request.headers.get("Sec-Fetch-Site", "none")
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    if request.origin not in (None, f"http://{request.host}") or not (
        site in ("none", "same-origin") or is_link
    ):
        abort(403, "This server answers only to its own page.")
    if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
        abort(403, "Open the whole address that `lowshot review` printed, with its token.")


def _checked_place(video: str, span: _Span) -> Place:
    """`--examples` would refuse a span outside its video."""
    length_s, start_s = length_and_rate(Path(video))[0], span.start_s or 0
    if start_s >= min(span.end_s or inf, length_s) or (span.end_s or 0) > length_s + 1:
        raise LowshotError(f"the span must end after its start, within {length_s:.2f} s.")
    return video, start_s or None, span.end_s


def make_app(session: Session, token: str) -> Flask:
    app, listing, nonce = Flask(__name__, static_folder=None), session.listing, secrets.token_hex()
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.before_request(lambda: _refuse_strangers(token))
    preview = lru_cache(_PREVIEWS_KEPT)(
        lambda video, start_s, end_s, name: excerpt(Path(video), start_s, end_s, PREVIEWS[name])
    )

    def listed(number: int) -> str:
        return listing.videos[number] if number < len(listing.videos) else abort(404)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(
            {
                "Content-Security-Policy": f"default-src 'none'; script-src 'nonce-{nonce}'; "
                f"style-src 'nonce-{nonce}'; connect-src 'self'; media-src blob:; img-src data:; "
                "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
                "Cache-Control": "no-store",
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(LowshotError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(error.description, error.code, mimetype="text/plain")
        return Response(
            str(error), 500 if isinstance(error, OSError) else 400, mimetype="text/plain"
        )

    @app.get("/")
    def page() -> str:
        values = {"listing": listing, "saved": session.checklist.path, "nonce": nonce}
        return render(Path(__file__).with_name("review.html"), values)

    @app.get("/state")
    def state() -> Response:
        return jsonify(session.state(request.args.get("version", type=int)))

    @app.get("/videos/<int:number>")
    def video(number: int) -> Response:
        asked = parse(_Preview, {k: v for k, v in request.args.items() if k != "token"})
        played = preview(listed(number), asked.start_s or 0, asked.end_s or inf, asked.format)
        return Response(played, mimetype=f"video/{asked.format}")

    @app.post("/decisions")
    def decide() -> Response:
        asked = parse(_Decided, request.get_json())
        before = asked.instead_of or asked
        if listing.kind != "clips" and asked.end_s is None:
            raise LowshotError("an event needs an end.")
        place = _checked_place(listed(asked.video), asked)
        session.decide(place, asked.label, (place[0], before.start_s or None, before.end_s))
        return jsonify(session.state())

    @app.post("/undo")
    def undo() -> Response:
        return jsonify({"row": session.undo(), "state": session.state()})

    return app
