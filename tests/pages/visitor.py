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

    def starting(self, words):
        return [one for one in self.app.button if one.label.startswith(words)]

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
        sliders = [json.loads(one.proto.json) for one in self.app.get("bidi_component")]
        return next(iter(sliders), None)

    @property
    def markup(self):
        """Each piece of HTML, then the frame that the live_slider shows."""
        pieces = [one.value for one in self.app.html if not re.match("<(script|style)", one.value)]
        if slider := self.live_slider:
            pieces.append(slider["frames"]["|".join(slider["position"].values())])
        return pieces

    @property
    def text(self):
        return "\n".join(map(plain, self.markup))

    @property
    def errors(self):
        return [plain(one) for one in self.markup if 'role="alert"' in one]

    @property
    def panels(self):
        """The dial's panels: the text of each, by its title."""
        return self._sections("lab-panel")

    @property
    def tiles(self):
        """The three parts of the answer: the text of each, by its title."""
        return {title.split(":")[0]: said for title, said in self._sections("lab-tile").items()}

    @property
    def alarms(self):
        """The figures of the answer that are drawn as a leak."""
        return re.findall(r'<p class="leak"><b>(.*?)</b>', "".join(self.markup))

    @property
    def figures(self):
        """Each Plotly panel's traces and layout, by its title."""
        specs = (json.loads(one.proto.spec) for one in self.app.get("plotly_chart"))
        titled = (spec for spec in specs if "annotations" in spec["layout"])
        return {plain(spec["layout"]["annotations"][0]["text"]): spec for spec in titled}

    @property
    def charts(self):
        return list(self.figures)

    def chart(self, title):
        """All the text of one Plotly panel, that of its hover labels included."""
        return plain(json.dumps(self.figures[title], ensure_ascii=False).replace("\\n", " "))

    def _sections(self, kind):
        found = re.findall(f'{kind}" aria-label="(.*?)">(.*?)</section>', "".join(self.markup))
        return {html.unescape(title): plain(body) for title, body in found}
