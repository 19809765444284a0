"""The column names that hint at a role."""

import re
from collections.abc import Hashable

# Names are matched in lower case, without units in brackets, spaces or punctuation.
_UNIT = "(s|secs?|seconds?|ms|us|ns|mins?|minutes?|h|hrs?|hours?|days?|utc)"
_COUNTER = "(id|no|nr|num|number|index|idx)?"
PSEUDOTIME = re.compile(r"pseudo[\W_]?time|latent[\W_]?time", re.IGNORECASE)
TIME = re.compile(
    f"(time|timestamp|timepoint|timestep|datetime|date|unixtime){_UNIT}?|.*({PSEUDOTIME.pattern}).*"
)
# These may as well name a series (T, a temperature), so the values must also run like a clock.
MAYBE_TIME = re.compile(
    f"(t|t?times?|ts|step|sample|frame|tick|round|period|iteration|week|month|epoch|trial|zeit"
    f"|datum|tiempo|fecha|temps){_COUNTER}|(t|elapsed|elapsedtime)[ ]?{_UNIT}?|secs?|seconds|ms"
    "|minutes?|hours?|days?|years?|timeperiod|ref(date|period)"
)
ROW_INDEX = re.compile(r"unnamed\d+|index|level0|row(id|names?|number)?")
TRIAL = re.compile(
    "(trial|subject|subj|participant|patient|session|run|epoch|episode|replicate|replication|rep"
    f"|repetition|experiment|game|block){_COUNTER}"
)
SERIES = re.compile(
    f"(name|node|variable|series|channel|sensor|signal|metric|gene|symbol|ticker){_COUNTER}"
)
VALUE = re.compile("(obs|observed|data)?val(ue)?")
# These run side by side, so that they can affect one another as repeats of an experiment cannot.
MACHINE = re.compile(f"(host|instance|server|pod|container|device){_COUNTER}")
ENTITY = re.compile(
    f"id|(firm|entity|unit|station|site|country|group|person|user|animal|cell|item"
    f"|location|region){_COUNTER}|{MACHINE.pattern}"
)
# How many of each unit of time make a second.
TICKS = {"s|secs?|seconds?": 1.0, "ms|msecs?|milliseconds?": 1e3, "[uµμ]s|microseconds?": 1e6}
SPIKE_TIME = re.compile(
    f"(spike|event|spk)?(t|times?|timestamps?|samples?|sampleindex)(in)?({'|'.join(TICKS)})?"
    "|spikes?|seconds|ms"
)
NEURON = re.compile(f"(spike)?(unit|neuron|cluster)s?({_COUNTER}|ids|name)")
SPIKE_UNIT = re.compile(
    f"{NEURON.pattern}|(cell|node|channel|electrode|sender)s?({_COUNTER}|ids|name)|g?ids?"
)
YEAR = re.compile(r"(?:X|YR?|FY?|CY)? ?((?:1[6-9]|2[01])\d\d)(?:\.0|\*+| ?[(\[].*[)\]])?")
CALENDAR = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")


def plain(name: Hashable) -> str:
    """Reduce a column's name to what matters for its role.

    >>> plain("Time (ms)"), plain("Subject_ID")
    ('time', 'subjectid')
    """
    return re.sub(r"[(\[].*[)\]]|[\W_]", "", str(name).lower())


def library(data: object) -> str:
    """The package that an object's class is from."""
    return type(data).__module__.partition(".")[0]
