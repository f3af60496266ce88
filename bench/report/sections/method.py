"""The last sections of the report: the method, and the code that applies the recommendation."""

import json
import shlex

from tunebench.analysis import StudyAnalysis
from tunebench.records import Budget, Plan, TaskInfo
from tunebench.report.blocks import Block, Bullets, Code, Heading, Paragraph
from tunebench.report.formatting import format_task_name
from tunebench.report.verdict import Verdict
from tunebench.stats.decision import compute_significance_levels

DECISION_RULE_TEMPLATE = (
    "Scores are paired by repeat. A strategy is within the margin of the best if one-sided t bounds, corrected for "
    "multiple comparisons, show that no other strategy leads it by more than the margin. A winner is better than "
    "every other strategy in one-sided t tests at the {percent:.2g}% level, and no other is within the margin. "
    "Without a winner, the outcome is a tie if any strategy is within the margin, and the fastest of those is "
    "recommended. Otherwise it is undecided. A tie does not mean that the strategies are equal. "
    "The verdict applies only to the tasks in this study."
)
SEQUENTIAL_TEST_TEXT = (
    "The results were analysed several times as the study ran. Each test uses a stricter level than the one above, "
    "to correct for these interim analyses."
)
FAILURES_TEXT = (
    "A failed trial counts against the budget. A failed run counts as the worst score observed on its task minus the "
    "margin, so a failure never benefits a strategy."
)
TIME_BUDGET_TEXT = (
    "The number of trials depends on the machine, so this study is not exactly reproducible. "
    "A trial that ended after the deadline is excluded."
)
NUMERIC_INPUT_COMMENT = (
    "# Unlike the command, this needs a numeric X with no missing values,\n"
    "# and sets no split, class weights or target scaling."
)
BUDGET_SUFFIXES = {"trials": "", "fits": "fits", "seconds": "s"}


def build_method_section(plan: Plan, analysis: StudyAnalysis) -> list[Block]:
    """Return the study's conditions and decision rule, and the command that reproduces it."""
    conditions = "Within a repeat, every strategy has the same budget and parameter bounds"
    if any(task.has_dataset for task in plan.tasks):
        conditions += ", and the same split and folds"
    if any(task.has_test_score for task in plan.tasks):
        conditions += ". The best parameters of each search are refitted and scored on the test set"
    margins = "; ".join(
        f"{task_analysis.comparison.margin:.3g} for {format_task_name(task_analysis.task)}"
        for task_analysis in analysis.compared_tasks
    )
    levels = compute_significance_levels(len(plan.strategies))
    texts = {
        "Conditions.": f"{conditions}. The seed is {plan.seed}.",
        "Decision rule.": DECISION_RULE_TEMPLATE.format(percent=100 * levels.superiority),
        "Margins.": margins and f"{margins}.",
        "Sequential test.": SEQUENTIAL_TEST_TEXT if plan.until_decided else "",
        "Failures.": FAILURES_TEXT,
        "Time budget.": TIME_BUDGET_TEXT if plan.budget.unit == "seconds" else "",
        "Versions.": ", ".join(f"{name} {version}" for name, version in plan.versions.items()),
    }
    items = [Paragraph(text, label) for label, text in texts.items() if text]
    blocks: list[Block] = [Heading("Method"), Bullets(items)]
    if plan.command:
        blocks += [Paragraph("To reproduce this study:"), Code(plan.command, "sh")]
    return blocks


def build_usage_section(plan: Plan, analysis: StudyAnalysis, verdict: Verdict) -> list[Block]:
    """Return the commands and the Python code that tune with the recommended strategy, if there is one."""
    strategy = verdict.recommended
    if strategy is None:
        return []
    blocks: list[Block] = [Heading("Use the recommendation")]
    tasks = [task_analysis.task for task_analysis in analysis.compared_tasks]
    commands = [
        command
        for task, task_verdict in zip(plan.tasks, verdict.tasks, strict=True)
        if task_verdict.recommended and (command := _format_tune_command(plan, task, task_verdict.recommended))
    ]
    if commands:
        intro = "To tune each task with its recommended strategy:" if len(tasks) > 1 else f"To tune with {strategy}:"
        blocks += [Paragraph(intro), Code("\n".join(commands), "sh")]
    example_task = next((task for task in tasks if task.has_dataset), tasks[0])
    intro = f"In Python, with {strategy}{', the recommendation over all tasks' if len(tasks) > 1 else ''}:"
    return [*blocks, Paragraph(intro), Code(_format_python_code(plan, example_task, strategy), "python")]


def _format_tune_command(plan: Plan, task: TaskInfo, strategy: str) -> str | None:
    """Return the `tunebench tune` command, or None if flags cannot express the task or the strategy."""
    info = plan.get_strategy_info(strategy)
    if not task.has_dataset or not task.usage or info.registered_name is None or info.has_options:
        return None
    budget = _format_budget(plan.budget)
    return shlex.join(["tunebench", "tune", *task.usage, "--strategy", info.registered_name, "--budget", budget])


def _format_python_code(plan: Plan, task: TaskInfo, strategy: str) -> str:
    expression, budget = plan.python.get(strategy, json.dumps(strategy)), _format_budget(plan.budget)
    if plan.budget.unit != "trials":
        budget = json.dumps(budget)
    if task.has_dataset:
        setup_lines = ["# With the estimator, space and scoring of this study:"]
        if task.has_builtin_model:
            setup_lines = [NUMERIC_INPUT_COMMENT] if task.is_from_table else []
            setup_lines.append(f"estimator, space = tb.model({json.dumps(task.model)}, {json.dumps(task.kind)})")
        scoring = f", scoring={json.dumps(task.scoring_argument)}" if task.scoring_argument else ""
        lines = [
            *setup_lines,
            f"search = tb.SearchCV(estimator, space, strategy={expression}, budget={budget}, cv={task.folds}{scoring})",
            "print(search.fit(X, y).best_params_)",
        ]
    else:
        lines = [
            f"result = tb.compare_function(f, space, strategies=[{expression}], budget={budget}, repeats=1)",
            'print(result.runs["best_params"][0])',
        ]
    return "\n".join(["import tunebench as tb", "", *lines])


def _format_budget(budget: Budget) -> str:
    """Format a budget in the syntax of the `budget` argument."""
    return f"{budget.amount:.10g}{BUDGET_SUFFIXES[budget.unit]}"
