"""The perplexity of distilgpt2 on a padded batch, and how far a bfloat16 copy drifts from it.

Needs `pip install torch transformers`, and downloads the model (about 350 MB) from Hugging Face.
"""

import copy
import math

import infometrics as im
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"
PADDING = -100
TEXTS = [
    "The train to the coast leaves at seven, so we packed our bags the night before.",
    "Water boils at a lower temperature high in the mountains, where the air is thin.",
    "She opened the window.",
    "A model that is sure and wrong pays far more than one that admits it does not know the answer.",
]


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    tokens = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, PADDING)

    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).eval()
    with torch.no_grad():
        output = model(**batch, labels=tokens)
        reduced_logits = copy.deepcopy(model).to(torch.bfloat16)(**batch).logits

    # Position t predicts token t + 1. These slices are views, and are read where they lie.
    targets, logits, reduced = tokens[:, 1:], output.logits[:, :-1], reduced_logits[:, :-1]
    is_token = targets != PADDING
    perplexity = im.perplexity(targets, logits, from_logits=True, ignore_index=PADDING)
    reduced_perplexity = im.perplexity(targets, reduced, from_logits=True, ignore_index=PADDING)
    drift = im.kl_divergence(logits, reduced, from_logits=True, sample_weight=is_token)
    own = math.exp(output.loss.item())

    print(f"tokens scored                         {int(is_token.sum())} of {targets.numel()} positions")
    print(f"perplexity                            {perplexity:.4f}")
    print(f"perplexity from the model's own loss  {own:.4f}")
    print(f"perplexity of the bfloat16 copy       {reduced_perplexity:.4f}")
    print(f"KL(float32 ‖ bfloat16)                {drift:.5f} nats a token")
    if not math.isclose(perplexity, own, rel_tol=1e-4):
        raise SystemExit("the two perplexities disagree")


if __name__ == "__main__":
    main()
