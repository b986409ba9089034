"""MTurk, through boto3. The service closed on 2026-09-30."""
