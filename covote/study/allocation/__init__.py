"""Which items each participant gets, in a balanced study and in an adaptive one."""
