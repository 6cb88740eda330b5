"""Seeded tables whose cells are spelled as people spell them, beside what each cell means."""

import csv
import gzip
import io
import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

MISSING_WORDS = ["", "NA", "N/A", "n/a", "?", "-", "NaN", "null", "None", "#DIV/0!"]
NO_LABEL_WORDS = ["", "NA", "N/A", "?", "null"]
TOKYO, PACIFIC, INDIA = (timezone(timedelta(hours=hours)) for hours in (9, -8, 5.5))


@dataclass
class Column:
    name: str
    type: str
    cells: list[str]
    values: list
    """What a program would send for each cell in JSON; None where it is missing."""


@dataclass
class Table:
    features: list[Column]
    target: Column
    content: bytes
    decimal: str
    fields: dict
    """For /train."""


class Writer:
    """Makes the columns of one table."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rows = self.random.randint(90, 200)
        self.decimal = self.random.choice(".,")
        self.na_values = self.random.choice([[], ["-999", "unknown"]])

    def draws(self, choices):
        return self.random.choices(choices, k=self.rows)

    def column(self, name, type, pairs, gaps=()):
        """`pairs` are (cell, value). In most columns, some give way to one of `gaps`."""
        share = self.random.choice([0, 0.05, 0.15]) if gaps else 0
        cells, values = [], []
        for cell, value in pairs:
            if self.random.random() < share:
                cells.append(self.random.choice([*gaps, *self.na_values]))
                values.append(None)
            else:
                cells.append(cell)
                values.append(value)
        return Column(name, type, cells, values)

    def marked(self, text):
        """A number that was written with a decimal point, in this table's marks."""
        return text if self.decimal == "." else text.translate(str.maketrans(",.", ".,"))

    def numbers(self, name, low, high, digits, spell):
        values = [round(self.random.uniform(low, high), digits) for _ in range(self.rows)]
        pairs = [(self.marked(spell(value)), value) for value in values]
        return self.column(name, "number", pairs, MISSING_WORDS)

    def count(self):
        pairs = [(str(value), value) for value in self.draws(range(-20, 500))]
        return self.column("stock", "number", pairs, MISSING_WORDS)

    def measure(self):
        """Most have three decimals, so only a few cells prove the mark."""
        return self.numbers("Größe", 1, 9, digits=3, spell=str)

    def thousands(self):
        mark = self.random.choice([",", " ", "\u00a0", "'"])
        return self.numbers(
            "net income", 0, 3e6, digits=2, spell=lambda value: f"{value:,.2f}".replace(",", mark)
        )

    def money(self):
        form = self.random.choice(["${:,.2f}", "{:,.2f} €", "£{:.2f}"])
        negative = self.random.choice(["-{}", "({})"])

        def spell(value):
            text = form.format(abs(value))
            return negative.format(text) if value < 0 else text

        return self.numbers("balance", -900, 4000, digits=2, spell=spell)

    def percentage(self):
        form = self.random.choice(["{:.1f}%", "{:.1f} %"])
        return self.numbers("share", 0.01, 0.6, digits=3, spell=lambda v: form.format(100 * v))

    def moments(self):
        start = datetime(2022, 1, 1, tzinfo=UTC)
        return [start + timedelta(minutes=minutes) for minutes in self.draws(range(1_000_000))]

    def day(self):
        form = self.random.choice(
            ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y"]
        )
        pairs = [(moment.strftime(form), moment.date().isoformat()) for moment in self.moments()]
        return self.column("joined", "date", pairs, MISSING_WORDS)

    def elsewhere(self, moment):
        return moment.astimezone(self.random.choice([UTC, TOKYO, PACIFIC, INDIA])).isoformat()

    def time_without_zone(self):
        form = self.random.choice(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"])
        pairs = [(moment.strftime(form), self.elsewhere(moment)) for moment in self.moments()]
        return self.column("seen at", "date", pairs, MISSING_WORDS)

    def time_with_zone(self):
        zones = self.random.choice(
            [[UTC], [TOKYO], [ZoneInfo("America/New_York")], [UTC, TOKYO, PACIFIC]]
        )
        pairs = []
        for moment in self.moments():
            cell = moment.astimezone(self.random.choice(zones)).isoformat()
            pairs.append((cell.replace("+00:00", "Z"), self.elsewhere(moment)))
        return self.column("paid_at", "date", pairs, MISSING_WORDS)

    def time_of_day(self):
        form = self.random.choice(["%H:%M", "%H:%M:%S", "%I:%M %p"])
        pairs = [(moment.strftime(form), moment.strftime("%H:%M:00")) for moment in self.moments()]
        return self.column("opens", "time", pairs, MISSING_WORDS)

    def duration(self):
        spell = self.random.choice(
            [
                lambda span: f"{span // 3600}:{span // 60 % 60:02}:{span % 60:02}",
                lambda span: f"P{span // 86400}DT{span % 86400}S",
                lambda span: str(timedelta(seconds=span)),
            ]
        )
        pairs = [(spell(span), span) for span in self.draws(range(300_000))]
        return self.column("waited", "duration", pairs, MISSING_WORDS)

    def prose(self):
        words = ["late", "Broken,", "very", '"good"', "größer", "送料が高い", "again!\n", "refund"]
        texts = [" ".join(self.random.choices(words, k=8)) for _ in range(self.rows)]
        return self.column("review", "text", [(text, text) for text in texts], gaps=[""])

    def respelled(self, level):
        return self.random.choice([level, level, level.upper(), level.lower(), f" {level} "])

    def category(self):
        levels = ["North", "Süd", "NA", "None", 'the "old" town', "East, far", "a;b|c"]
        pairs = [(self.respelled(level), level) for level in self.draws(levels)]
        return self.column("region", "category", pairs, gaps=["", " "])

    def boolean(self):
        yes, no = self.random.choice([("True", "False"), ("TRUE", "FALSE"), ("t", "f"), ("1", "0")])
        pairs = [(yes if value else no, value) for value in self.draws([True, False])]
        return self.column("member", "number" if yes == "1" else "category", pairs, gaps=[""])

    def padded_code(self):
        pairs = [(f"{value:05}", value) for value in self.draws([501, 2134, 7030, 60601])]
        return self.column("area", "category", pairs, gaps=[""])

    def numeric_id(self):
        pairs = [(str(value), float(value)) for value in self.draws([1, 2, 3, 17])]
        return self.column("store_id", "category", pairs, MISSING_WORDS)

    def declared_code(self):
        levels = ["AA", "Aa", "aa", "1", "1.0", "01"]
        pairs = [(self.random.choice([level, f" {level} "]), level) for level in self.draws(levels)]
        return self.column("genotype", "code", pairs, gaps=[""])

    def group_id(self):
        form = self.random.choice(["{}", "{}", "P-{}"])
        pairs = [(form.format(value), value) for value in self.draws(range(3 * self.rows))]
        gaps = MISSING_WORDS if form == "{}" else [""]
        return self.column("patient_id", "group", pairs, gaps)

    def note(self):
        """No prose, so it is left out. Its line breaks fall on the edges of blocks too."""
        pairs = [(f'call {row},\n"#{row}"', None) for row in range(self.rows)]
        return self.column("note", "text", pairs)

    def amount_target(self):
        return self.numbers("y", -50, 5000, digits=2, spell="{:,.2f}".format)

    def text_target(self):
        labels = self.random.choice([["Stay", "Leave"], ["Low", "Mid", "High"]])
        pairs = [(self.respelled(label), label) for label in self.draws(labels)]
        return self.column("y", "category", pairs, NO_LABEL_WORDS)

    def boolean_target(self):
        pairs = [(self.respelled(str(label)), label) for label in self.draws([True, False])]
        return self.column("y", "category", pairs, NO_LABEL_WORDS)

    def whole_number_target(self):
        pairs = [(str(label), label) for label in self.draws([1, 2, 10])]
        return self.column("y", "category", pairs, MISSING_WORDS)

    def saved(self, columns):
        text = io.StringIO()
        writer = csv.writer(
            text,
            delimiter=self.random.choice(",;\t|" if self.decimal == "." else ";\t|"),
            lineterminator=self.random.choice(["\n", "\r\n"]),
            quoting=self.random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        writer.writerow(column.name for column in columns)
        writer.writerows(zip(*(column.cells for column in columns), strict=True))
        content = text.getvalue().encode(self.random.choice(["utf-8", "utf-8-sig", "utf-16"]))
        return gzip.compress(content) if self.random.random() < 0.2 else content


FEATURES = [
    Writer.count,
    Writer.measure,
    Writer.thousands,
    Writer.money,
    Writer.percentage,
    Writer.day,
    Writer.time_without_zone,
    Writer.time_with_zone,
    Writer.time_of_day,
    Writer.duration,
    Writer.prose,
    Writer.category,
    Writer.boolean,
    Writer.padded_code,
    Writer.numeric_id,
    Writer.declared_code,
]
NETWORK = {"hidden_layers": [4], "epochs": 3, "activation": "tanh"}
REGRESSORS = [("linear", {"alpha": 1}), ("linear", {"penalty": "none"}), ("mlp", NETWORK)]
CLASSIFIERS = [("logistic", {}), ("softmax", {}), ("svm", {}), ("mlp", NETWORK)]


def random_table(seed):
    writer = Writer(seed)
    chance = writer.random
    features = [make(writer) for make in chance.sample(FEATURES, chance.randint(2, 7))]
    if chance.random() < 0.4:
        target, task, models = writer.amount_target(), "regression", REGRESSORS
    else:
        make = chance.choice(
            [Writer.text_target, Writer.boolean_target, Writer.whole_number_target]
        )
        target, task, models = make(writer), "classification", CLASSIFIERS
    model_type, hyperparameters = chance.choice(models)
    unused = [make() for make in (writer.group_id, writer.note) if chance.random() < 0.5]
    columns = [*features, target, *unused]
    chance.shuffle(columns)
    declared = ["code", "text"] if hyperparameters.get("penalty") == "none" else ["code"]
    fields = {
        "task": task,
        "model_type": model_type,
        "hyperparameters": json.dumps(hyperparameters),
        "scaling": chance.choice(["standard", "minmax"]),
        "na_values": ",".join(writer.na_values),
        "column_types": json.dumps({c.name: c.type for c in features if c.type in declared}),
    }
    in_file_order = [column for column in columns if column in features]
    return Table(in_file_order, target, writer.saved(columns), writer.decimal, fields)
