"""click's own messages, which it looks up in the process's default gettext domain."""

import gettext
import os

from treerules.messages import DOMAIN, LOCALE_FOLDER, N_, language


def Nn_(singular: str, plural: str) -> str:
    """Marks a message that has a plural for the catalog."""
    return singular


SHOWN_BY_CLICK = (
    *(N_("Usage:"), N_("Options"), N_("Commands"), N_("required"), N_("Aborted!"), N_("Error: {message}")),
    *(N_("Show this message and exit."), N_("Show the version and exit."), N_("Try '{command} {option}' for help.")),
    *(N_("Missing command."), N_("Missing argument"), N_("Missing option"), N_("No such command {name!r}.")),
    *(N_("No such option {name!r}."), N_("Invalid value: {message}"), N_("Invalid value for {param_hint}: {message}")),
    *(N_("{value!r} is not a valid {number_type}."), N_("Option {name!r} does not take a value.")),
    N_("Choose from:\n\t{choices}"),
    Nn_("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    Nn_("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
    Nn_("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    Nn_("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
)


def translate_click() -> None:
    if (lang := language()) != "en":
        os.environ["LANGUAGE"] = lang
        gettext.bindtextdomain(DOMAIN, LOCALE_FOLDER)
        gettext.textdomain(DOMAIN)
