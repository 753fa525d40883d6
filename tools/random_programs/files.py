"""Spreads the declarations of a program over the files that it imports."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from .source import Code, Declaration, Import, OwnDeclaration

SOURCE = "program.hd"
SEARCHED_FOLDER = "searched"  # It is given to -I.
# A file imports only later ones, so that there is no cycle.
PATHS = (SOURCE, "beside.hd", f"{SEARCHED_FOLDER}/found.hd")
HEADER = "drawn.cuh"
# The importer's cache goes by a header's path, so all programs read this one where it lies.
HEADER_FOLDER = Path(__file__).resolve().parent / "include"


def _nearest(node: Code) -> Iterator[Declaration]:
    """The declarations that the node's own text uses."""
    for part in node.parts:
        if isinstance(part, Declaration):
            yield part
        elif isinstance(part, Code):
            yield from _nearest(part)


class Files:
    """Each list has an entry for each of PATHS."""

    def __init__(self, entry: Iterable[Code], salt: int | None) -> None:
        """Without a salt, all declarations stay in the first file."""
        self._salt = salt
        self._homes: dict[str, int] = {}
        self.imports: list[dict[str, None]] = [{} for _ in PATHS]
        self.declarations: list[dict[str, None]] = [{} for _ in PATHS]
        whole = Code(tuple(entry))
        while self._settle(whole, 0):
            pass
        self._collect(whole, 0)

    def _preferred(self, node: Declaration) -> int:
        """It depends on nothing but the name, which the shrinker keeps."""
        if self._salt is None or isinstance(node, OwnDeclaration):
            return 0
        return (0, 1, 1, 1, 2)[zlib.crc32(f"{self._salt} {node.name}".encode()) % 5]

    def _settle(self, user: Code, home: int) -> bool:
        """Moves each declaration at least as far as its users. Says whether any moved."""
        has_moved = False
        for node in _nearest(user):
            if not isinstance(node, Import):
                old = self._homes.get(node.name)
                new = self._homes[node.name] = max(old or 0, home, self._preferred(node))
                has_moved |= self._settle(node, new) | (new != old)
        return has_moved

    def _collect(self, user: Code, home: int) -> None:
        for node in _nearest(user):
            if isinstance(node, Import):
                self.imports[home][str(node)] = None
                continue
            own = self._homes[node.name]
            if own != home:
                self.imports[home][f'import "{Path(PATHS[own]).name}";'] = None
            self.declarations[own][str(node)] = None
            self._collect(node, own)

    def blocks(self, at: int) -> list[str]:
        """The imports of a file, and then its declarations."""
        imports = ["\n".join(self.imports[at])] if self.imports[at] else []
        return [*imports, *self.declarations[at]]

    def search_arguments(self) -> list[str]:
        arguments = ["-I", SEARCHED_FOLDER] if self.declarations[-1] else []
        if any(HEADER in line for lines in self.imports for line in lines):
            arguments += ["-I", str(HEADER_FOLDER)]
        return arguments

    def constructs(self) -> set[str]:
        imported = [text for texts in self.declarations[1:] for text in texts]
        drawn = {
            "a file beside": self.declarations[1],
            "a file in a -I folder": self.declarations[2],
            "by an imported file": any(self.imports[1:]),
            "a constant": any(text.startswith("const") for text in imported),
            "a function": any(text.startswith("fn") for text in imported),
            "a function on arrays": any(text.startswith("fn stage") for text in imported),
        }
        return {f"import: {construct}" for construct, is_there in drawn.items() if is_there}
