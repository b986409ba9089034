"""Who is owed what, the ledger, and paying through a recruiter or from a sheet."""
