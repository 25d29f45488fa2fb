"""Methods figures: a study's protocol with its own numbers, and the two adversarial set-ups."""

from collections.abc import Iterable
from itertools import pairwise

from leaklab.data.folds import FOLDS
from leaklab.execution.results import Result
from leaklab.models.targets import TARGETS
from leaklab.plots.chart import Chart, Diagram, Node, Panel
from leaklab.plots.palette import BLUE, FOCUS, GREEN, ORANGE, REST
from leaklab.report.arms import arms_of
from leaklab.report.sentences import column_title
from leaklab.report.words import in_sentence
from leaklab.utils.messages import counted, listing

_MAX_NAMED = 3


def overfitting_control_chart(result: Result) -> Chart:
    """A diagram of overfitting control: draw N people, repeat their rows, and shuffle them."""
    n, rows, repeats = _sizes(result)
    training = f"{result.manifest.data['training_rows']:,} rows"
    nodes = {
        "training": Node("Training part", f"{training}\nA B C D E F G …", 0, 0),
        "draw": Node("Draw", f"N = {n} members\nB E G", 0, 1, FOCUS, step=True),
        "repeat": Node("Repeat", f"{repeats}\nB E G B E G …", 0, 2, FOCUS, step=True),
        "shuffle": Node("Shuffle", f"{rows} rows\nG B B E G E …", 0, 3, FOCUS, step=True),
    }
    caption = (
        f"Overfitting control. In each fold, N = {n} people are drawn from the training part "
        f"without replacement: the members. They are repeated {repeats} and shuffled, which gives "
        f"{rows} rows. Fewer people in as many rows are easier to memorise. Letters stand for "
        "people."
    )
    return _chart("overfitting-control", Diagram(nodes, list(pairwise(nodes))), caption)


def data_flow_chart(result: Result) -> Chart:
    """A diagram of the study's protocol, from the real table to the scores that were measured."""
    data, settings = result.manifest.data, result.manifest.settings
    n, rows, repeats = _sizes(result)
    values = result.scores.groupby(["metric", "arm"]).size().groupby("metric").max().to_dict()
    folds = int(result.summary["folds"].max())
    seeds = f", for each of {folds // FOLDS} seeds" if folds > FOLDS else ""
    training = f"{data['training_rows']:,} rows"
    whole = settings.get("members") == "training"
    members = f"{training}: the whole training part" if whole else f"{n} people"
    each_fold = f"Everything below runs once in each fold{seeds}"
    control = f"Draw N = {n}, repeat {repeats}, shuffle"
    again = ", drawn and repeated likewise" if settings.get("control_output") else ""
    scored = f"{rows} rows{again}. Quality, and each attack on the table: {counted(folds, 'value')}"
    learns = f"It learns '{data['label']}' from that table, then predicts it for real people"
    nodes = {
        "table": Node(data["title"], f"{data['rows']:,} rows", 0, 0, span=3),
        "split": Node(f"Split into {FOLDS} folds", each_fold, 1, 0, step=True, span=3),
        "training": Node("Training part", training, 2, 0),
        "others": Node("Non-members", f"The test part: {data['test_rows']:,} rows", 2, 2),
        "control": Node("Overfitting control", control, 3, 0, FOCUS, step=True),
        "members": Node("Members", members, 3, 1, FOCUS),
        "generator": Node("Generator", _generators(result), 4, 0, ORANGE, step=True),
        "synthetic": Node("Synthetic table", scored, 5, 0, ORANGE),
        "target": Node(f"Target: {_targets(result)}", learns, 6, 0, BLUE, step=True, span=3),
    }
    arrows = [*pairwise(["table", "split", "training", "control", "generator", "synthetic"])]
    arrows += [("split", "others"), ("control", "members")]
    arrows += [(name, "target") for name in ("synthetic", "members", "others")]
    attribute = column_title(result, data.get("sensitive") or "")
    rule = "fit a forest" if settings["mia_model"] == "forest" else "choose a cut-off"
    branches = {
        "mia": (
            ("MIA dataset", "Each member's and non-member's loss, and which they are"),
            (f"{FOLDS} splits", f"On four parts, {rule}. Score the fifth"),
            "Membership inference",
        ),
        "aia": (
            ("AIA dataset", f"Each non-member's prediction, and their '{attribute}'"),
            (f"{FOLDS} splits", "Fit a forest on four splits, and test it on the fifth"),
            "Attribute inference",
        ),
        "utility": (
            ("Predictions", "Each non-member's prediction, and their true label"),
            ("Score", "Once, on all non-members"),
            "Utility",
        ),
    }
    ran = [metric for metric in branches if metric in values]
    for column, metric in enumerate(ran, 3 - len(ran)):
        dataset, step, title = branches[metric]
        count = values[metric]
        each = f"{folds} folds × {FOLDS} splits =" if count > folds else "One in each fold:"
        branch = {
            f"{metric} data": Node(*dataset, 7, column, BLUE),
            f"{metric} step": Node(*step, 8, column, BLUE, step=True),
            metric: Node(title, f"{each} {counted(count, 'value')}", 9, column, GREEN),
        }
        nodes |= branch
        arrows += pairwise(["target", *branch])
    caption = (
        "The data flow of the study. Square boxes are data, and rounded ones are steps. Members "
        "are the real people whom the generator saw; the target only sees its output. With real "
        "data, the generator returns its input. Every generator gets the same folds, members and "
        "splits."
    )
    return _chart("data-flow", Diagram(nodes, arrows), caption)


def mechanism_chart(result: Result) -> Chart:
    """A diagram of a privacy mechanism and the adversary that it trains against."""
    useful, secret = ("Useful data U", "the secret S")
    if result.manifest.settings["source"] == "digits":
        useful, secret = ("Image U", "the digit S")
    nodes = {
        "useful": Node(useful, f"It gives away {secret}", 0, 0),
        "mechanism": Node("Mechanism", "Reads U and random noise", 0, 1, BLUE, step=True),
        "release": Node("Release X", "Anyone may see it", 0, 2, BLUE),
        "adversary": Node("Adversary", f"Guesses {secret}", 0, 3, FOCUS, step=True),
        "distortion": Node("Distortion", "How far X is from U", 1, 2, GREEN),
        "leakage": Node("Leakage", "How well it guesses", 1, 3, GREEN),
    }
    arrows = [*pairwise(["useful", "mechanism", "release", "adversary", "leakage"])]
    caption = (
        "The mechanism and its adversary train in turn. The adversary learns to guess the secret "
        "from the release. The mechanism learns to keep both distortion and leakage low."
    )
    return _chart("mechanism", Diagram(nodes, [*arrows, ("release", "distortion")]), caption)


def wiretap_chart(result: Result) -> Chart:
    """A diagram of the wiretap channel (Alice, Bob and Eve), with this result's settings."""
    settings = result.manifest.settings
    sent = f"Encodes an image as {settings['uses']} symbols"
    nodes = {"alice": Node("Alice", sent, 0, 0, BLUE, step=True)}
    arrows: list[tuple[str, str]] = []
    listeners = [
        ("Bob", "Rebuilds the image", ("PSNR", "Higher is a better image"), BLUE),
        ("Eve", "Guesses the digit", ("Accuracy", "10% is guessing"), FOCUS),
    ]
    for row, (name, task, score, style) in enumerate(listeners):
        snr = f"Signal-to-noise ratio {settings[f'{name.lower()}_snr_db']:g} dB"
        branch = {
            f"{name}'s channel": Node("Noise", snr, row, 1, REST),
            name: Node(name, task, row, 2, style, step=True),
            f"{name}'s score": Node(*score, row, 3, GREEN),
        }
        nodes |= branch
        arrows += pairwise(["alice", *branch])
    caption = (
        "The wiretap channel. Alice's encoder and Bob's decoder train together, so that Bob gets "
        "the image and Eve, who hears the same symbols through noise of her own, misses the digit."
    )
    return _chart("wiretap-channel", Diagram(nodes, arrows), caption)


def _chart(name: str, diagram: Diagram, caption: str) -> Chart:
    return Chart(name, [Panel(marks=[diagram])], caption=caption)


def _sizes(result: Result) -> tuple[str, str, str]:
    """Texts for N, the number of rows and the number of repeats, each a number or a range."""
    sizes = result.summary[["n", "m", "rows"]].drop_duplicates()
    repeats = _range(sizes["m"] // sizes["n"])
    rows = _range(sizes["rows"].fillna(sizes["m"] // sizes["n"] * sizes["n"]))
    return _range(sizes["n"]), rows, "once" if repeats == "1" else f"{repeats} times"


def _range(values: Iterable[int]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{end:,}" for end in (ordered[0], ordered[-1])))


def _generators(result: Result) -> str:
    titles = dict.fromkeys(arm.title for arm in arms_of(result))
    return listing(titles, "or") if len(titles) <= _MAX_NAMED else f"Each of {len(titles)} in turn"


def _targets(result: Result) -> str:
    names = result.summary["target"].unique()
    return listing((in_sentence(TARGETS[n].title) if n in TARGETS else n for n in names), "or")
