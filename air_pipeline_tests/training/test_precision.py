import pytest
import torch

from air_pipeline.training.precision import onednn_products

MATMUL = torch.backends.mkldnn.matmul


def test_products_by_onednn_are_not_rounded():
    a, b = torch.randn(2, 256, 256, generator=torch.Generator().manual_seed(0))
    with onednn_products(True):
        product = a @ b
    torch.testing.assert_close(product.double(), a.double() @ b.double(), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("processor", "is_used"),
    [({"avx512_bf16": True}, True), ({"avx512_bf16": True, "amx_bf16": True}, False), ({}, False)],
)
def test_it_is_used_only_without_amx_and_only_meanwhile(monkeypatch, processor, is_used):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: processor)
    before = MATMUL.fp32_precision
    with onednn_products(True):
        assert (MATMUL.fp32_precision == "bf16") == is_used
    assert MATMUL.fp32_precision == before
