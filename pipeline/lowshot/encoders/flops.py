"""Counting a network's arithmetic."""

from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count


def with_gflops(module: torch.nn.Module, example: torch.Tensor) -> tuple[torch.Tensor, float]:
    """The output and its cost. As in the literature, a multiplication with its addition is one."""

    def attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
        return sdpa_flop_count(query, key, value)

    on_cpu = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: attention}
    with FlopCounterMode(display=False, custom_mapping=on_cpu) as counter, torch.no_grad():
        output = module(example)
    return output, counter.get_total_flops() / 2e9
