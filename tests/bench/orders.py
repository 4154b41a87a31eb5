"""A pandas job, whose memory is in numpy's arrays and in Python's objects. It keeps some of each."""
import io

import numpy
import pandas

ROWS = 400_000
random = numpy.random.default_rng(1)


def make_orders():
    return pandas.DataFrame(
        {
            "customer": random.integers(0, ROWS // 4, ROWS),
            "price": random.random(ROWS) * 100,
            "note": [f"order number {i} of the year" for i in range(ROWS)],
        }
    )


def as_text(orders):
    return orders.to_csv(index=False)


def summarize(orders):
    totals = orders.groupby("customer").price.agg(["sum", "mean", "count"])
    return orders.merge(totals, on="customer").sort_values("sum")


def as_records(orders):
    return orders.head(ROWS // 2).to_dict("records")


def split_notes(orders):
    return orders.note.head(ROWS // 2).str.split().str.len().sum()


orders = pandas.read_csv(io.StringIO(as_text(make_orders())))
summary = summarize(orders)
records = as_records(summary)
split_notes(orders)
