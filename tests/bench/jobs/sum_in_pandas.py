"""usage: sum_in_pandas.py CSV

Prints the seconds of five sums by name, with the names as pandas reads them and then as a category, and the total.
"""

import json
import sys
import timeit

import pandas

frame = pandas.read_csv(sys.argv[1], keep_default_na=False)


def add_up():
    return frame.groupby("name")["duration_ps"].sum()


plain = timeit.repeat(add_up, number=1, repeat=5)
frame["name"] = frame["name"].astype("category")
print(json.dumps([plain, timeit.repeat(add_up, number=1, repeat=5), int(add_up().sum())]))
