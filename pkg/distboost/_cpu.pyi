best: str
