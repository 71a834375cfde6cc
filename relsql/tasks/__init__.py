"""The rows under study, with their times and labels, and what each of them may see."""
