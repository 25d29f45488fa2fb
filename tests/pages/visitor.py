"""Using the dashboard through Streamlit's AppTest, by what a visitor would read."""

import html
import json
import re

_WIDGETS = (
    *("selectbox", "multiselect", "number_input", "text_input", "toggle", "button"),
    *("slider", "select_slider", "pills", "segmented_control", "file_uploader"),
)


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


class Visitor:
    def __init__(self, app):
        self.app = app

    def go(self, page, **address):
        if "page" not in self.app.session_state:  # AppTest learns the pages from a first run.
            self.app.query_params = {"study": "defence"} if page != "compare" else address
            self.run()
            if page == "compare":
                return self
        self.app.switch_page(f"pages/{page}.py")
        self.app.query_params = address
        return self.run()

    def run(self):
        self.app.run()
        assert not [(one.message, one.stack_trace) for one in self.app.exception]
        return self

    def find(self, label):
        widgets = (one for kind in _WIDGETS for one in self.app.get(kind))
        return [one for one in widgets if one.label == label]

    def __getitem__(self, label):
        return self.find(label)[-1]

    def set(self, label, value):
        self[label].set_value(value)
        return self.run()

    def press(self, label):
        self[label].click()
        return self.run()

    def upload(self, label, name, content):
        [uploader] = (one for one in self.app.file_uploader if label in one.label)
        uploader.upload(name, content)
        return self.run()

    def tab(self, view):
        self.state.choices["view"] = [view]
        return self.run()

    def open(self, drawer):
        self.app.session_state[f"{self.state.page}-drawer-{drawer}"] = True
        return self.run()

    @property
    def state(self):
        return self.app.session_state["states"][self.app.session_state["page"]]

    @property
    def views(self):
        return [tab.label for tab in self.app.tabs]

    @property
    def live_slider(self):
        """Its `position`, and its `frames` by position."""
        books = [json.loads(one.proto.json) for one in self.app.get("bidi_component")]
        return next(iter(books), None)

    @property
    def markup(self):
        """Each piece of HTML, then the frame that the live_slider shows."""
        pieces = [one.value for one in self.app.html if not re.match("<(script|style)", one.value)]
        if book := self.live_slider:
            pieces.append(book["frames"]["|".join(book["position"].values())]["html"])
        return pieces

    @property
    def text(self):
        return "\n".join(map(plain, self.markup))

    @property
    def errors(self):
        return [plain(one) for one in self.markup if 'role="alert"' in one]

    @property
    def panels(self):
        """Compare's panels: the text of each, by its title."""
        found = re.findall(r'lab-panel" aria-label="(.*?)">(.*?)</section>', "".join(self.markup))
        return {html.unescape(title): plain(body) for title, body in found}

    @property
    def charts(self):
        """The title of each of the other charts' panels."""
        layouts = (json.loads(one.proto.spec)["layout"] for one in self.app.get("plotly_chart"))
        return [
            plain(layout["annotations"][0]["text"]) for layout in layouts if "annotations" in layout
        ]
