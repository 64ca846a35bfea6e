"""Pretrained models as features. Only `networks/` imports PyTorch and Transformers."""
