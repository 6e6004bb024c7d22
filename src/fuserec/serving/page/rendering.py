"""The page's responses."""

from base64 import b64encode
from hashlib import sha256

from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from fuserec.errors import FuserecError
from fuserec.serving.answers import Answers, status_of
from fuserec.serving.page.cards import CustomerCard
from fuserec.serving.page.shelves import Contents, Shelves
from fuserec.serving.page.view import MOST_IN_CART, MOST_PAGES, View

# The only script. After Back, a browser keeps what was typed, over the results of what was there before.
SCRIPT = "onpageshow = event => event.persisted && [...document.forms].forEach(form => form.reset())"
_DIGEST = b64encode(sha256(SCRIPT.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'sha256-{_DIGEST}'; "
        "style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # it shows customers' histories
}
_TEMPLATES = Environment(
    loader=PackageLoader("fuserec.serving.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["count"] = "{:,}".format
_TEMPLATES.globals |= {"SCRIPT": SCRIPT, "MOST_IN_CART": MOST_IN_CART, "MOST_PAGES": MOST_PAGES}


def page(answers: Answers, view: View) -> Response:
    """The page at one address. If its shelf cannot be filled, it says why and the rest of it still works."""
    if view.column:
        return RedirectResponse(view.with_condition(), 303)
    data, unknown = answers.rec.data, answers.unknown(view.cart)
    cart = Shelves(answers, view).cards(view.cart)
    cart = list({card.id: card for card in cart}.values())
    view = view.model_copy(update={"cart": [card.id for card in cart]})
    problem, status = None, 200
    try:
        contents = Shelves(answers, view).contents()
    except FuserecError as error:
        contents, problem, status = Contents(), str(error), status_of(error)
    [user] = data.users.find([view.user]).tolist()
    html = _TEMPLATES.get_template("page.html").render(
        view=view,
        data=data,
        info=answers.rec.info,
        completes=answers.completes,
        columns=answers.finder.columns,
        customer=CustomerCard.of(data, user) if view.user and user >= 0 else None,
        cart=cart,
        unknown=unknown,
        contents=contents,
        problem=problem,
    )
    return HTMLResponse(html, status, HEADERS)


def problem_page(message: str, home: str) -> str:
    """An error for a person. `home` is the address of the page."""
    return _TEMPLATES.get_template("problem.html").render(message=message, home=home)
