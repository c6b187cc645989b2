"""The extra memory of a call on about 400 MB of input, in each layout, with the default threads."""

from harness import peak_memory, print_table

SETUP = """
import numpy as np, infometrics as im
def scores(rows, classes, dtype="f4", order="C"):
    return np.ones(rows, "i1"), np.full((rows, classes), 1 / classes, dtype, order)
def labels(classes):
    return [np.random.default_rng(seed).integers(classes, size=25_000_000) for seed in (0, 1)]
"""
LOGITS = "im.cross_entropy(a, b, from_logits=True)"
CASES = {
    "logits 10,000,000 × 10": ("scores(10**7, 10)", LOGITS),
    "logits 2,000 × 50,000": ("scores(2000, 50_000)", LOGITS),
    "the same in Fortran order": ("scores(2000, 50_000, order='F')", LOGITS),
    "the same, byte-swapped": ("scores(2000, 50_000, '>f4')", LOGITS),
    "float16 logits 4,000 × 50,000": ("scores(4000, 50_000, 'f2')", LOGITS),
    "probabilities 10,000,000 × 10, reversed": (
        "scores(10**7, 10)",
        "im.cross_entropy(a[::-1], b[::-1, ::-1])",
    ),
    "KL in Fortran order": ("[scores(1000, 50_000, order='F')[1] for _ in 'pq']", "im.kl_divergence(a, b)"),
    "binary probabilities 80,000,000": ("scores(8 * 10**7, 1)", "im.binary_cross_entropy(a, b)"),
    "NI of 25,000,000 labels": ("labels(10)", "im.normalized_information(a, b)"),
}

if __name__ == "__main__":
    rows = []
    for name, (inputs, call) in CASES.items():
        extra = peak_memory(f"{SETUP}a, b = {inputs}\ndef work(): {call}\n")
        rows.append([name, f"{extra:.1f} MiB"])
    print_table(["input", "extra memory"], rows)
