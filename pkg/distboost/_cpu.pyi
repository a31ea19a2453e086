built: str
supported: str
