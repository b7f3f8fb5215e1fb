"""The sub-commands of ``mmflowu``. Each imports what is slow only when it runs."""
