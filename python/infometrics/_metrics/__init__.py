"""The one-shot functions and the confusion matrix."""
