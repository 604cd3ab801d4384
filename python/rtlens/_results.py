"""The types of the results, which are the commands' JSON documents."""

from __future__ import annotations

from typing import TypedDict


class _OptionalBlockKeys(TypedDict, total=False):
    template: str


class Block(_OptionalBlockKeys):
    file: str
    first_line: int
    last_line: int
    kind: str
    module: str


class Unread(TypedDict):
    file: str
    line: int
    reason: str


class SourceLine(TypedDict):
    line: int
    text: str


class Location(TypedDict):
    file: str
    line: int


class SharedName(Location):
    name: str


class Neighbors(TypedDict):
    count: int
    first: list[Location]


class _OptionalHitKeys(TypedDict, total=False):
    score_terms: dict[str, float]
    best_lines: list[SourceLine]
    matches: list[str]
    drivers: Neighbors
    readers: Neighbors


class Hit(Block, _OptionalHitKeys):
    score: float


class _OptionalSiteKeys(TypedDict, total=False):
    matches: list[str]
    insert_after: int
    within: SourceLine
    shares: SharedName
    template: str


class Site(_OptionalSiteKeys):
    file: str
    first_line: int
    last_line: int
    action: str
    score: float
    kind: str
    code: list[str]


class _OptionalLocateKeys(TypedDict, total=False):
    view_weights: dict[str, float]


class LocateResult(_OptionalLocateKeys):
    id: None
    site_confidence: float | None
    sites: list[Site]
    confidence: float | None
    results: list[Hit]
    unread: list[Unread]


class DiffResult(TypedDict):
    id: None
    sites: list[Site]
    unread: list[Unread]


class TraceRoot(TypedDict):
    signal: str
    instance: str
    file: str
    line: int
    text: str


class _OptionalStepKeys(TypedDict, total=False):
    next: list[str]
    end: str
    inferred: bool
    edit: str
    other_instances: list[Block]


_StepBlocks = TypedDict("_StepBlocks", {"from": Block, "to": Block})


class TraceStep(TraceRoot, _StepBlocks, _OptionalStepKeys):
    role: str
    timing: str
    depth: int
    root: int
    parent: int | None


class TraceResult(TypedDict):
    name: str
    direction: str
    roots: list[TraceRoot]
    steps: list[TraceStep]
    truncated: bool
    unread: list[Unread]


class Finding(Block):
    score: float
    line: int
    rule: str
    reasons: list[str]
    fingerprint: str


class AcceptedFinding(Finding):
    justification: str


class Verdict(TypedDict):
    probability: float
    p_values: dict[str, float]
    set: list[str]


class ModuleVerdict(Verdict):
    module: str
    file: str


class Change(TypedDict):
    kind: str
    file: str
    line: int
    module: str
    description: str


class _OptionalScanKeys(TypedDict, total=False):
    accepted: list[AcceptedFinding]
    changes: list[Change]


class ScanResult(Verdict, _OptionalScanKeys):
    modules: list[ModuleVerdict]
    confidence: float
    method: str
    warnings: list[str]
    caution: str
    findings: list[Finding]
    unread: list[Unread]
