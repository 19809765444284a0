"""Make the automatic choices that come before a search."""

from dataclasses import replace

import numpy as np

from sparsedig.design.design import Design, unbroken_history, whole_rows
from sparsedig.design.screening import usable_nodes
from sparsedig.errors import InputError, counted, warn
from sparsedig.estimators import Estimator, Mixed
from sparsedig.execution import Runner
from sparsedig.inference.spike_study import prepare_spikes, wants_spikes
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.search import Choices, possible_edges
from sparsedig.selection.deterministic import adjust, unadjusted
from sparsedig.selection.estimator import choose_estimator, reconsider_estimator
from sparsedig.selection.lags import KEPT_FOR_OWN, choose_lags, lag_keeping, longest_lag
from sparsedig.selection.ordinal import lines_show_more
from sparsedig.statistics.bootstrap import BlockResampler
from sparsedig.structures.knowledge import apply_knowledge

LOOKED_LAGS = 3  # how far back a choice of estimator looks


def prepare(recording: Recording, options: Options, runner: Runner) -> Study:
    if wants_spikes(recording, options):
        return prepare_spikes(recording, options, runner)
    usable = usable_nodes(recording)
    if not len(usable):
        raise InputError("No column varies, so there is nothing to explain.")
    knowledge, live = apply_knowledge(recording, usable, options), recording.select(usable)
    estimator = choose_estimator(options.estimator, live)
    reasons: tuple[str, ...] = ()
    covered = possible_edges(knowledge.choices)
    if options.estimator == "auto" and estimator.takes_states:
        estimator, reasons = _tables_or_lines(live, estimator, covered, options, runner)
    adjusts = options.correction if options.adjust is None else options.adjust
    adjusted = adjust(live, estimator.takes_states, runner.each) if adjusts else unadjusted(live)
    history = unbroken_history(live) - estimator.reach
    unsettled = Design(
        adjusted.recording,
        history[:0],
        1,
        np.ones(len(usable), np.int64),
        knowledge.covariates,
        strata=adjusted.strata,
        fitted_terms=adjusted.fitted_terms,
        slow_terms=adjusted.slow_terms,
    )
    design, lag_notes = _settle_lags(
        unsettled, history, estimator, knowledge.choices, options, runner
    )
    if options.estimator == "auto":
        # The linear pilot cannot see a nonlinear link's delay, so the look reaches further back.
        looked = design
        lag = min(longest_lag(history, design.nodes, estimator), LOOKED_LAGS)
        if options.lag == "auto" and lag > design.depth:
            looked = replace(design, rows=whole_rows(history, lag), lag=lag)
        estimator, bends = reconsider_estimator(estimator, looked, covered, runner)
        if bends:
            reasons = bends
            design, lag_notes = _settle_lags(
                unsettled, history, estimator, knowledge.choices, options, runner
            )
    scorer = estimator.scorer(design, options.correction, runner)

    own_lags = np.full(len(recording.names), design.own_lags.min())
    own_lags[usable] = design.own_lags
    settings = estimator.settings() | {
        "lag": design.lag,
        "target_lag": own_lags.tolist() if np.ptp(own_lags) else own_lags.item(0),
        "correction": bool(options.correction),
        "adjust": bool(adjusts),
        "adjusted_for": adjusted.found,
        "rows": len(design.rows),
    }
    notes = (
        *_reading_notes(recording, live, design),
        *([f"Allowed for {', '.join(adjusted.found)}."] if adjusted.found else []),
        *reasons,
        _model_note(estimator, design, options),
        *lag_notes,
    )
    resampler = BlockResampler(
        design, estimator, options.correction, design.depth + estimator.reach
    )
    return Study(
        usable,
        scorer,
        knowledge.choices,
        resampler,
        settings | knowledge.settings,
        notes,
        design,
        estimator,
    )


def _tables_or_lines(
    live: Recording, estimator: Estimator, covered: np.ndarray, options: Options, runner: Runner
) -> tuple[Estimator, tuple[str, ...]]:
    """The estimator for series of states, and a note if that is not the one that counts them."""
    history, nodes = unbroken_history(live), len(live.names)
    lag = min(longest_lag(history, nodes, estimator), LOOKED_LAGS)
    lag = lag if options.lag == "auto" else min(lag, int(options.lag))
    rows, own_lags = whole_rows(history, lag), np.ones(nodes, np.int64)
    if not lines_show_more(Design(live, rows, lag, own_lags, separate_lags=True), covered, runner):
        return estimator, ()
    return Mixed(), (
        "Estimator: mixed, since straight lines show many links that tables of states miss. If the "
        "numbers are only labels, use --estimator discrete (estimator=).",
    )


def _settle_lags(
    design: Design,
    history: np.ndarray,
    estimator: Estimator,
    choices: list[Choices],
    options: Options,
    runner: Runner,
) -> tuple[Design, tuple[str, ...]]:
    def cut(lag: int, own_lags: np.ndarray) -> Design:
        rows = whole_rows(history, max(lag, int(own_lags.max())))
        return replace(design, rows=rows, lag=lag, own_lags=own_lags)

    wanted = options.lag if options.target_lag is None else options.target_lag
    lag = 1 if options.lag == "auto" else int(options.lag)
    whole_rows(history, max(lag, 1 if wanted == "auto" else int(wanted)))
    own_lags = np.full(design.nodes, 1 if wanted == "auto" else int(wanted))
    if "auto" not in (options.lag, wanted):
        return cut(lag, own_lags), ()
    longest = longest_lag(history, design.nodes, estimator)
    if longest == 1:
        return cut(lag, own_lags), ("The rows or the trials are too short to try lags above 1.",)
    pilot = estimator.pilot()
    delay, own_lags = choose_lags(cut(longest, own_lags), pilot, choices, wanted == "auto", runner)
    if wanted == "auto":
        own_lags = np.minimum(own_lags, max(lag, delay, lag_keeping(history, KEPT_FOR_OWN)))
    note = f"Lags up to {longest} were tried."
    if options.lag == "auto" and delay == longest:
        note += " The longest was needed, so a longer --lag (lag=) may find more."
    return cut(delay if options.lag == "auto" else lag, own_lags), (note,)


def _reading_notes(recording: Recording, live: Recording, design: Design) -> tuple[str, ...]:
    trials, used = len(recording.trial_starts), len(design.rows)
    lost = int(np.count_nonzero(live.ages() >= design.depth)) - used
    if lost and (cells := np.count_nonzero(np.isnan(live.values))):
        warn(f"Missing values ({cells:,}) cost {lost:,} of {used + lost:,} rows.")
    return (
        f"Read {len(recording.names):,} nodes and {len(recording.values):,} rows in "
        f"{counted(trials, 'trial')}; {used:,} rows used.",
        *recording.notes,
    )


def _model_note(estimator: Estimator, design: Design, options: Options) -> str:
    def marked(text: str, option: object) -> str:
        return f"{text} (chosen)" if option == "auto" else text

    shortest, longest = design.own_lags.min(), design.own_lags.max()
    own = f"own history {shortest}" + (f" to {longest}" if longest > shortest else "")
    parts = (
        marked(f"Estimator {estimator.name}", options.estimator),
        marked(f"lag {design.lag}", options.lag),
        marked(own, options.lag if options.target_lag is None else options.target_lag),
    )
    return ", ".join(parts) + "."
