"""Using the dashboard through Streamlit's AppTest, by what a visitor would read."""

import html
import json
import re

_WIDGETS = (
    *("selectbox", "multiselect", "number_input", "text_input", "toggle", "button"),
    *("slider", "select_slider", "pills", "segmented_control", "file_uploader"),
)


class Visitor:
    def __init__(self, app):
        self.app = app

    def go(self, page, **address):
        if page != "compare" or "page" in self.app.session_state:
            if "page" not in self.app.session_state:
                self.app.query_params = {"study": "wiretap"}
                self.app.run()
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
        [key] = (key for key in self.app.session_state if re.match(r"\w+-view-", key))
        self.app.session_state[key] = view
        self.app.session_state["states"][self.app.session_state["page"]].choices["view"] = [view]
        return self.run()

    def open(self, drawer):
        self.app.session_state[f"{self.app.session_state['page']}-drawer-{drawer}"] = True
        return self.run()

    @property
    def address(self):
        return self.app.session_state["states"][self.app.session_state["page"]].address

    @property
    def lines(self):
        """The text of each piece of HTML, from the top of the page."""
        pieces = (one.value for one in self.app.html if not re.match("<(script|style)", one.value))
        return [" ".join(html.unescape(re.sub("<[^>]+>", " ", one)).split()) for one in pieces]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def errors(self):
        return [one.value for one in self.app.html if 'role="alert"' in one.value]

    @property
    def panels(self):
        """Each chart's title."""
        layouts = (json.loads(one.proto.spec)["layout"] for one in self.app.get("plotly_chart"))
        titles = (
            next(iter(layout.get("annotations", ())), {}).get("text", "") for layout in layouts
        )
        return [html.unescape(re.sub("<[^>]+>", "", title)) for title in titles]
