"""Edits as replacements of one stretch of text. Offsets are those of the node tree."""

from typing import Any

from yaml import CollectionNode, MappingNode, Node, SequenceNode

from studio.document import fragments
from studio.document.parse import KeyPath, entry


class Splicer:
    def __init__(self, text: str, root: Node) -> None:
        self.text = text
        self.root = root
        self.newline = "\r\n" if "\r\n" in text else "\n"

    def node(self, path: KeyPath) -> Node:
        node = self.root
        for step in path:
            found = entry(node, step)
            if found is None:
                raise LookupError(step)
            node = found[1]
        return node

    def replace(self, path: KeyPath, value: Any) -> str:
        parent, old = self.node(path[:-1]), self.node(path)
        one_line = not isinstance(value, dict | list) and "\n" not in str(value)
        written = _end(old) > old.start_mark.index and getattr(old, "style", "") not in ("|", ">")
        if _is_flow(parent) or _is_flow(old) or (one_line and written and not isinstance(old, CollectionNode)):
            plain = one_line and not _is_flow(parent)
            new = fragments.block({"k": value})[3:].rstrip("\n") if plain else fragments.inline(value)
            return self._put(old.start_mark.index, _end(old), new)
        start = self._entry_start(parent, path[-1])
        new = self._indented({path[-1]: value} if isinstance(parent, MappingNode) else [value], self._column(start))
        return self._put(start, self._content_end(old), new)

    def add(self, path: KeyPath, index: int, addition: dict[str, Any] | list[Any]) -> str:
        """Put a one-entry mapping or list into the collection at `path`, before entry `index`."""
        parent = self.node(path)
        steps = _steps(parent)
        if _is_flow(parent):
            new = fragments.inline(addition)[1:-1]
            if not steps:
                return self._put(_end(parent) - 1, _end(parent) - 1, new)
            if index < len(steps):
                start = self._entry_start(parent, steps[index])
                return self._put(start, start, new + ", ")
            end = _end(self.node((*path, steps[-1])))
            return self._put(end, end, ", " + new)
        first = self._entry_start(parent, steps[0])
        indent = " " * self._column(first)
        new = self._indented(addition, len(indent))
        if index == 0:
            return self._put(first, first, new + self.newline + indent)
        end = self._line_end(self._content_end(self.node((*path, steps[index - 1]))))
        return self._put(end, end, self.newline + indent + new)

    def remove(self, path: KeyPath) -> str:
        parent = self.node(path[:-1])
        steps = _steps(parent)
        if len(steps) == 1:
            return self.replace(path[:-1], {} if isinstance(parent, MappingNode) else [])
        index = steps.index(path[-1])
        start, end = self._entry_start(parent, path[-1]), self._content_end(self.node(path))
        line_start = start - self._column(start)
        if _is_flow(parent) or self.text[line_start:start].strip():
            if index + 1 < len(steps):
                return self._put(start, self._entry_start(parent, steps[index + 1]), "")
            return self._put(_end(self.node((*path[:-1], steps[index - 1]))), end, "")
        end = self._line_end(end)
        if end == len(self.text):
            return self._put(line_start - len(self.newline), end, "")
        return self._put(line_start, end + len(self.newline), "")

    def _entry_start(self, parent: Node, step: str | int) -> int:
        found = entry(parent, step)
        if found is None:
            raise LookupError(step)
        start: int = found[0].start_mark.index
        return self.text.rindex("-", 0, start) if isinstance(parent, SequenceNode) and not _is_flow(parent) else start

    def _content_end(self, node: Node) -> int:
        return len(self.text[: _end(node)].rstrip())

    def _line_end(self, offset: int) -> int:
        end = self.text.find(self.newline, offset)
        return len(self.text) if end < 0 else end

    def _column(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1

    def _indented(self, value: Any, column: int) -> str:
        first, *rest = fragments.block(value).removesuffix("\n").split("\n")
        return self.newline.join([first, *(" " * column + line if line else "" for line in rest)])

    def _put(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]


def _is_flow(node: Node) -> bool:
    return isinstance(node, CollectionNode) and bool(node.flow_style)


def _steps(node: Node) -> list[str | int]:
    return [key.value for key, _ in node.value] if isinstance(node, MappingNode) else list(range(len(node.value)))


def _end(node: Node) -> int:
    # A block collection's own end mark runs on through the comments that follow it.
    while isinstance(node, CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index)
