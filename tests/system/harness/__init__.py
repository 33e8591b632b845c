"""What the system tests share: the runner, the program under test, and made-up transcripts."""
