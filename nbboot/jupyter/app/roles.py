"""The app's table of what each column will be taken for. A click on it answers the form."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as widgets

from nbboot.data.prepare import Columns
from nbboot.data.roles import Role, guess_role, kind_of
from nbboot.errors import InputError
from nbboot.jupyter import board, card
from nbboot.jupyter.app.controls import Message
from nbboot.jupyter.app.form import DECIDE_ROLES, Form
from nbboot.options.validation import ROLES
from nbboot.present.run import ROLE_NAMES, role_cells
from nbboot.words.language import N_, in_this_language
from nbboot.words.messages import say

MOST_SHOWN = 30
_CHOICES = ROLE_NAMES | {"category": N_("Category")}
# These are picked under More options, and get a button only in the row that has them.
_RARE = ("weights", "event", "exposure")


class RoleTable(widgets.VBox):  # type: ignore[misc]
    """`read` gives the columns under the form's answers, or None without a table."""

    def __init__(self, form: Form, read: Callable[[], Columns | None]) -> None:
        self.form, self.read, self.message = form, read, Message()
        self.rows = widgets.VBox(layout={"max_height": "330px", "overflow": "hidden auto"})
        self.buttons: dict[str, Any] = {}
        self.reasons: dict[str, Message] = {}
        self.roles: dict[str, Role] = {}
        self.is_busy = False
        for name in DECIDE_ROLES:
            form.controls[name].observe(in_this_language(self.refresh), "value")
        super().__init__([self.rows, self.message])

    def clear(self) -> None:
        board.empty(self.rows)
        self.buttons, self.reasons = {}, {}
        self.message.tell()

    def refresh(self, _: Any = None) -> None:
        if self.is_busy:
            return
        self.is_busy = True
        with self.message.explaining():
            if columns := self.read():
                self._show(columns)
                columns.check_follow_up()
        self.is_busy = False

    def _show(self, columns: Columns) -> None:
        self.roles = {
            str(name): replace(role, role="target", why="given")
            if role.why == "other_target"
            else role
            for name, role in columns.roles.items()
        }
        if not self.buttons:  # once a table, so that no row moves under the pointer
            roles = list(self.roles.values())
            if len(roles) > MOST_SHOWN:
                roles.sort(key=lambda role: not role.why)
            self.rows.children = [self._row(role, columns) for role in roles[:MOST_SHOWN]]
        for name, buttons in self.buttons.items():
            role = self.roles[name]
            if role.role in _RARE:
                buttons.options = buttons.options | {say(_CHOICES[role.role]): role.role}
            is_label = role.role == "input" and role.why in ("given", "code_name")
            offered = is_label and "category" in buttons.options.values()
            buttons.value = "category" if offered else role.role
            self.reasons[name].tell(" · ".join(filter(None, role_cells(vars(role))[2:])))
        lines = []
        if hidden := len(self.roles) - len(self.buttons):
            lines.append(say("Further columns are under More options: {n}.", n=hidden))
        if found := columns.subjects:
            message = N_(
                "The rows of one subject will be kept together, as {n} groups. To undo that, tick "
                "'Rows are independent' under More options."
            )
            lines.append(say(message, n=found.codes.max() + 1))
        self.message.tell(*lines)

    def _row(self, role: Role, columns: Columns) -> Any:
        name, is_number = str(role.column), kind_of(columns.table[role.column]) == "number"
        choices = {say(label): one for one, label in _CHOICES.items() if one not in _RARE}
        if not is_number:
            del choices[say("Category")]
        elif guess_role(role.column, columns.table, False, True).why == "code_name":
            del choices[say("Input")]  # no option makes a number of it
        buttons = widgets.ToggleButtons(
            options=choices, style={"button_width": "auto"}, layout={"flex": "0 1 440px"}
        )
        buttons.observe(in_this_language(partial(self._clicked, name)), "value")
        self.buttons[name], self.reasons[name] = buttons, Message()
        title = widgets.HTML(card.words([name]), layout={"flex": "0 0 150px"})
        layout = {"flex": "none", "flex_flow": "row wrap", "align_items": "center"}
        return widgets.HBox([title, buttons, self.reasons[name]], layout=layout)

    def _clicked(self, name: str, change: Any) -> None:
        if self.is_busy:
            return
        self.is_busy = True
        is_target = self.form.controls["target"].value == name
        with suppress(InputError):  # `refresh` meets it again, and explains it
            if not is_target:
                self._answer(name, change.new)
        self.is_busy = False
        self.refresh()
        if is_target:
            self.reasons[name].tell(say("First make another column the target."))

    def _answer(self, name: str, choice: str) -> None:
        controls, role = self.form.controls, self.roles[name]

        def put(option: str, is_in: bool) -> None:
            others = [other for other in controls[option].value if other != name]
            controls[option].value = [*others, name] if is_in else others

        for option in ROLES:
            if option == choice or controls[option].value == name:
                controls[option].value = name if option == choice else None
        if choice == "groups" or role.why == "subjects":
            controls["no_groups"].value = choice != "groups"
        put("more_targets", False)
        put("exclude", choice == "left_out")
        put("categories", choice == "category")
        is_input = choice in ("input", "category")
        if controls["inputs"].value:
            put("inputs", is_input or controls["inputs"].value == (name,))
        elif choice == "input" and (columns := self.read()):
            inputs = [str(one) for one, its in columns.roles.items() if its.role == "input"]
            if name not in inputs:  # only a list of the inputs overrules a guess
                controls["inputs"].value = [*inputs, name]
