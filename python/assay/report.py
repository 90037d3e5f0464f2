"""The report's main fields. share/assay/report.schema.json describes all of them."""

from typing import Any, Literal, TypedDict

Values = dict[str, int | float | str]


class Seconds(TypedDict):
    """Of one iteration."""

    median: float
    min: float
    max: float
    samples: int


class Rate(TypedDict):
    """In flop/s, op/s or B/s."""

    value: float
    unit: str


class Ceiling(TypedDict, total=False):
    """In the rate's unit. Only a product has `bound`, which is "compute" or "memory"."""

    value: float
    source: str
    bound: str
    compute_limit: float
    memory_limit: float


class Expected(TypedDict):
    """The lowest rate that passes, in the rate's unit."""

    value: float
    source: str


class Part(TypedDict, total=False):
    """The hardware that a result or a finding is about."""

    kind: str
    id: str
    pci_address: str
    serial: str


class Result(TypedDict, total=False):
    """One measurement. A figure that is not known is absent."""

    check: str
    host: str
    rank: int
    device: str
    part: Part
    engine: str
    params: Values
    status: Literal["pass", "warn", "fail", "unsupported", "error"]
    verified: bool
    reason: str
    kernel: str
    level: str
    seconds: Seconds
    rate: Rate
    ceiling: Ceiling
    expected: Expected
    not_judged: str
    metrics: Values


class Finding(TypedDict, total=False):
    """`assay explain CODE` describes each."""

    code: str
    severity: Literal["info", "warn", "fail", "error"]
    original_severity: Literal["info", "warn", "fail", "error"]
    host: str
    device: str
    part: Part
    evidence: str
    remedy: str
    command: str


class PartHealth(TypedDict, total=False):
    """A GPU, a network port, a memory module or the host itself."""

    part: Part
    name: str
    firmware: str
    driver: str
    in_job: bool
    readings: Values
    at_start: Values


class Health(TypedDict):
    """A host's "health", from `health`, `check` and `burn`."""

    sources: list[str]
    unread: list[dict[str, str]]
    parts: list[PartHealth]
    faults: list[dict[str, Any]]


class ModelDevice(TypedDict, total=False):
    """The rates are upper estimates. A phase with an unverified product has none."""

    host: str
    device: str
    dtype: str
    fits: bool
    weight_bytes: int
    cache_bytes: int
    free_bytes: int
    largest_context: int
    least_tensor_parallel: int
    prefill_tokens_per_second: float
    decode_tokens_per_second: float
    prefill_bound: str
    decode_bound: str
    products: list[dict[str, Any]]


class Model(TypedDict):
    """A language model, and how it would run on each device."""

    config: str
    type: str
    parameters: int
    active_parameters: int
    dtype: str
    batch: int
    context: int
    tensor_parallel: int
    prefill_operations: float
    decode_operations: float
    notes: list[str]
    left_out: list[str]
    products: list[dict[str, Any]]
    devices: list[ModelDevice]


class _CommandFields(TypedDict, total=False):
    """What only one command gives."""

    model: Model


class Report(_CommandFields):
    """What every command gives."""

    schema: int
    tool: dict[str, str]
    command: list[str]
    started: str
    seed: int
    labels: dict[str, str]
    complete: bool
    verdict: Literal["pass", "warn", "fail", "error"]
    hosts: list[dict[str, Any]]
    devices: list[dict[str, Any]]
    ranks: list[dict[str, Any]]
    results: list[Result]
    findings: list[Finding]
