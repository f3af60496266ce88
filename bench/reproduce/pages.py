"""The blocks of an experiment's page and of the index page. The console prints some of the same blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sklearn

import tunebench
from tunebench.report.blocks import Block, Bullets, Callout, Code, Heading, Paragraph, Table
from tunebench.reproduce.claims import MARGIN
from tunebench.reproduce.records import DEFAULT_DECIMAL_COUNT, UNEXPLAINED, ExperimentResult, Explanation, Measurement

MEASUREMENT_HEADING = "Published and measured"
CLAIM_HEADING = "Claims under equal budgets"
CLAIM_DEFINITION = "A claim is what a reader might conclude from the experiment, not a quotation."
CONCLUSION_DEFINITIONS = {
    "Holds": "The lower bound on the test score difference is above zero.",
    "Does not hold": "The upper bound is below zero.",
    "Holds for validation scores only": "The validation scores are better, but the test scores are not shown to be.",
    "Not shown": (
        f"The bounds include zero. The conclusion also says if they exclude a gain of {MARGIN}, or if the validation "
        "scores show the reverse."
    ),
}


def build_experiment_page(result: ExperimentResult) -> list[Block]:
    """Build the page of one experiment."""
    return [
        Heading(result.title, 1),
        Callout(summarise_agreement(result.measurements), result.description),
        *build_caveats(result),
        Heading(MEASUREMENT_HEADING),
        build_measurement_table(result.measurements),
        *build_notes(result),
        Heading(CLAIM_HEADING),
        Paragraph(f"{CLAIM_DEFINITION} {result.claim_method}"),
        Bullets(build_claim_paragraphs(result)),
        *result.extra_blocks,
    ]


def build_index_page(results: Mapping[str, ExperimentResult], command: str, repeat_count: int) -> list[Block]:
    """Build the page with the measurements and the claims of all experiments.

    Args:
        results: The result of each experiment, keyed by its name, which is also the name of its directory.
        command: The command line that ran the experiments.
        repeat_count: The number of repeats that tested each claim.

    Returns:
        The blocks of a Markdown page that links to each experiment's `report.md`.
    """
    links = [
        Paragraph(f"{summarise_agreement(result.measurements)}.", f"{result.title}.", f"{name}/report.md")
        for name, result in results.items()
    ]
    measurements = [
        replace(measurement, name=f"{name}: {measurement.name}")
        for name, result in results.items()
        for measurement in result.measurements
    ]
    caveats = [
        replace(caveat, lead=f"{name}: {caveat.lead}")
        for name, result in results.items()
        for caveat in build_caveats(result)
    ]
    claim_rows = [
        [name, claim.statement, str(claim.trial_count), claim.conclusion, claim.evidence]
        for name, result in results.items()
        for claim in result.claims
    ]
    return [
        Heading("Reproduced experiments", 1),
        Paragraph(f"Generated with tunebench {tunebench.__version__} and scikit-learn {sklearn.__version__} by:"),
        Code(command, "sh"),
        Bullets(links),
        Heading(MEASUREMENT_HEADING),
        build_measurement_table(measurements),
        *_build_explanation_notes(measurements),
        *caveats,
        Heading(CLAIM_HEADING),
        Paragraph(
            f"{CLAIM_DEFINITION} Each is tested in {repeat_count} repeats. The confidence bounds on a difference are "
            "paired by repeat, at the level at which a study names a winner."
        ),
        Table(["Experiment", "Claim", "Trials", "Conclusion", "Evidence"], claim_rows),
        Table(["Conclusion", "Meaning"], list(CONCLUSION_DEFINITIONS.items())),
    ]


def summarise_agreement(measurements: Sequence[Measurement]) -> str:
    """State how close the measured values are to the published ones, without a final full stop."""
    mismatches = [measurement for measurement in measurements if measurement.explanation is not None]
    if unexplained_count := sum(mismatch.explanation is UNEXPLAINED for mismatch in mismatches):
        return f"Not reproduced: no known cause accounts for {unexplained_count} of the {len(measurements)} values"
    if not mismatches:
        return "Reproduced in every published digit"
    max_difference = max(abs(mismatch.difference) for mismatch in mismatches)
    return f"Reproduced to {max_difference:.2g}, with an explanation for each difference"


def build_measurement_table(measurements: Sequence[Measurement]) -> Table:
    """Tabulate the published and measured values. Each difference refers to a note, and empty columns are omitted."""
    explanations = _collect_explanations(measurements)
    header = ["Quantity", "Published", "Measured", "Difference", "Explanation", "Legacy value"]
    rows = []
    for measurement in measurements:
        format_spec = f".{max(measurement.decimal_count, DEFAULT_DECIMAL_COUNT)}f"
        difference, note = "none", ""
        if measurement.explanation is not None:
            difference = f"{measurement.difference:+z{format_spec}}"
            note = f"note {explanations.index(measurement.explanation) + 1}"
        legacy_value = "" if measurement.legacy_value is None else f"{measurement.legacy_value:{format_spec}}"
        measured = f"{measurement.measured:{format_spec}}"
        rows.append([measurement.name, measurement.published, measured, difference, note, legacy_value])
    column_indices = [index for index in range(len(header)) if any(row[index] for row in rows)]
    return Table(
        [header[index] for index in column_indices], [[row[index] for index in column_indices] for row in rows]
    )


def build_notes(result: ExperimentResult) -> list[Paragraph]:
    """Build the numbered notes of the measurement table, followed by the differences in protocol."""
    protocol_note = Paragraph(result.protocol_differences, "Differences from a study.")
    return [*_build_explanation_notes(result.measurements), protocol_note]


def build_caveats(result: ExperimentResult) -> list[Paragraph]:
    """Build a paragraph for the skipped steps and one for the data notice, where the result has them."""
    texts = {"Skipped without --full.": result.skipped_steps, "About the data.": result.data_notice}
    return [Paragraph(text, lead) for lead, text in texts.items() if text]


def build_claim_paragraphs(result: ExperimentResult) -> list[Paragraph]:
    """Build one paragraph per claim, with its conclusion and evidence."""
    return [Paragraph(claim.evidence, f"Claim: {claim.statement} {claim.conclusion}") for claim in result.claims]


def _build_explanation_notes(measurements: Sequence[Measurement]) -> list[Paragraph]:
    return [
        Paragraph(explanation.text, f"Note {note_number}.")
        for note_number, explanation in enumerate(_collect_explanations(measurements), 1)
    ]


def _collect_explanations(measurements: Sequence[Measurement]) -> list[Explanation]:
    """Return the distinct explanations, in order of first use."""
    return list(dict.fromkeys(filter(None, (measurement.explanation for measurement in measurements))))
