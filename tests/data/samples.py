"""Small files as people and programs save them, and a summary of how one was read."""

import gzip
import hashlib
import io
import zipfile

import numpy as np
import pandas as pd

from leaklab.data.reading.files import Upload
from leaklab.data.sources import read_dataset
from leaklab.data.spec import DataSpec

ROWS = 40
DATE_FORMATS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y"),
    *("%d%b%Y", "%d-%b-%y", "%A, %B %d, %Y", "%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%Y %I:%M %p"),
    *("%Y-%m-%d %H:%M:%S.%f", "%d. %m. %Y"),
)
WORDS = {
    "cp1252": ["Zürich", "São Paulo", "Köln", "Orléans"],
    "cp1251": ["Москва", "Казань", "Самара", "Новосибирск"],
    "cp1253": ["Αθήνα", "Πάτρα", "Λάρισα", "Θεσσαλονίκη"],
    "cp932": ["東京", "おおさか", "名古屋", "さっぽろ"],
    "cp949": ["서울", "부산", "인천", "대구광역시"],
    "utf-16": ["Zürich", "Москва", "東京", "Oslo"],
    "utf-16-le": ["Zürich", "Bergen", "Köln", "Oslo"],
    "utf-8-sig": ["Zürich", "Москва", "東京", "Oslo"],
}


def staff():
    k = np.arange(ROWS)
    return pd.DataFrame(
        {
            "age": 18 + k * 7 % 31,
            "pay": (900.25 + k * 7919 % 4000 + k / 8).round(2),
            "town": np.resize(["Oslo", "Paris, TX", "New York"], ROWS),
            "seen": pd.Timestamp("1955-01-13") + pd.to_timedelta(k * 617, "D"),
            "hired": np.resize(["yes", "no", "no", "Yes", "no"], ROWS),
        }
    )


def samples():
    """Each file's content, by its name."""
    table = staff()
    plain, pay = table.to_csv(index=False), table["pay"]
    lines = plain.splitlines(keepends=True)
    texts = {
        "plain": plain,
        "index": table.to_csv(),
        "no header": table.to_csv(index=False, header=False),
        "semicolons": table.to_csv(index=False, sep=";", decimal=","),
        "tabs": table.to_csv(index=False, sep="\t", decimal=","),
        "bars": table.to_csv(index=False, sep="|"),
        "spaces": table.to_csv(index=False, sep=" "),
        "aligned": table[["age", "pay", "hired"]].to_string(index=False),
        "one column": table[["town"]].to_csv(index=False),
        "declared separator": "sep=;\n" + table.to_csv(index=False, sep=";"),
        "all quoted": table.to_csv(index=False, quoting=1),
        "comma and space": table.drop(columns="town").to_csv(index=False).replace(",", ", "),
        "titles": f"Staff list\nMade on Monday, by hand\n\n{plain}",
        "totals": f"{plain}Total,99999,,,\nSource: the staff register\n",
        "joined": plain + plain,
        "units": "".join([lines[0], "years,EUR,,,\n", *lines[1:]]),
        "short row": plain + "30,1000.5\n",
        "old Mac": plain.replace("\n", "\r"),
        "line in a cell": plain.replace("New York", '"New\nYork"'),
        "row names of R": lines[0] + "".join(f"{k},{row}" for k, row in enumerate(lines[1:], 1)),
    }
    columns = {
        "currency": pay.map("${:,.2f}".format),
        "brackets": pay.map("({:.2f})".format),
        "marks": pay.astype(object).mask(table.index % 9 == 0, "NA").mask(table.index == 5, "-"),
        "stray": pay.astype(object).mask(table.index == 5, "ask"),
        "postcodes": table["age"].map("0{}".format),
        "addresses": [f"p{k}@example.org" for k in range(ROWS)],
        "NA among words": table["town"].mask(table.index % 9 == 0, "NA"),
    }
    texts |= {name: table.assign(pay=own).to_csv(index=False) for name, own in columns.items()}
    for form in DATE_FORMATS:
        texts[f"dates {form}"] = table.to_csv(index=False, date_format=form)
    files = {name: text.encode() for name, text in texts.items()}
    for encoding, words in WORDS.items():
        named = table.assign(town=np.resize(words, ROWS))
        files[encoding] = named.to_csv(index=False).encode(encoding)
    workbook = io.BytesIO()
    table.to_excel(workbook, index=False, startrow=2)
    packed = {"xlsx": workbook.getvalue(), "parquet": table.to_parquet()}
    return files | packed | {"gzip": gzip.compress(files["plain"])}


def summary(dataset):
    values = dataset.frame.to_csv(index=False, lineterminator="\n").encode()
    return {
        "kinds": " ".join(f"{name}:{kind}" for name, kind in dataset.kinds.items()),
        "values": hashlib.sha256(values).hexdigest()[:12],
        "notes": list(dataset.notes),
    }


def read(content, name="t.csv", **options):
    content = content.encode() if isinstance(content, str) else content
    return read_dataset(Upload(name, content), DataSpec(**options))


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
