"""Counts and times models with transformers: one JSON request a line, and one answer a line."""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

torch: Any = importlib.import_module("torch")

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def transformers() -> Any:  # noqa: ANN401
    """Imported late, so that its absence is an answer."""
    return importlib.import_module("transformers")


@lru_cache(maxsize=1)
def load(name: str, dtype: str, attention: str) -> Any:  # noqa: ANN401
    """The weights are copied, so that they lie in memory and not in a mapped file."""
    model = transformers().AutoModelForCausalLM.from_pretrained(
        name, dtype=TYPES[dtype], attn_implementation=attention
    )
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    return model.eval()


def config(name: str) -> dict[str, object]:
    """The path of a model's config.json."""
    return {"path": importlib.import_module("huggingface_hub").hf_hub_download(name, "config.json")}


def parameters(path: str) -> dict[str, object]:
    """Those of the text decoder and its output layer. No weight is allocated."""
    library = transformers()
    settings = library.AutoConfig.from_pretrained(path)
    nested = hasattr(settings, "text_config")
    kind = library.AutoModelForImageTextToText if nested else library.AutoModelForCausalLM
    with torch.device("meta"):
        model = kind.from_config(settings)
    parts = torch.nn.ModuleList([model.get_decoder(), model.get_output_embeddings()])
    return {"parameters": sum(each.numel() for each in (parts if nested else model).parameters())}


def phases(
    model: Any,  # noqa: ANN401
    context: int,
    measure: Callable[[Callable[[], object]], float],
) -> dict[str, object]:
    """Measures both steps as `generate` makes them. Decode always has the same context."""
    ids = torch.randint(model.config.vocab_size, (1, context))
    prefill = measure(lambda: model(ids, use_cache=True, logits_to_keep=1))
    cache = model(ids[:, :-1], use_cache=True, logits_to_keep=1).past_key_values

    def step() -> None:
        model(ids[:, -1:], past_key_values=cache, use_cache=True)
        cache.crop(-1)

    return {"prefill": prefill, "decode": measure(step)}


def operations(name: str, context: int) -> dict[str, object]:
    """By PyTorch's counter, which sees attention on a CPU only where it is not fused."""

    def count(work: Callable[[], object]) -> float:
        counter = importlib.import_module("torch.utils.flop_counter").FlopCounterMode(display=False)
        with counter:
            work()
        return float(counter.get_total_flops())

    return phases(load(name, "fp32", "eager"), context, count)


def seconds(name: str, dtype: str, context: int) -> dict[str, object]:
    """The fastest of at least three steps, and of at least a second of them."""

    def fastest(work: Callable[[], object]) -> float:
        times: list[float] = []
        while len(times) < 3 or sum(times) < 1:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return min(times)

    return phases(load(name, dtype, "sdpa"), context, fastest)


def main() -> None:
    """Serves until standard input ends."""
    torch.set_num_threads(int(sys.argv[1]))
    torch.set_grad_enabled(False)
    questions: dict[str, Callable[..., dict[str, object]]] = {
        "config": config,
        "parameters": parameters,
        "operations": operations,
        "seconds": seconds,
    }
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = questions[request.pop("question")](**request)
        except (ImportError, OSError) as error:
            answer = {"error": str(error).splitlines()[0]}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
