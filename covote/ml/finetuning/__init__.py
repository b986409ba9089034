"""Fine-tuning, with or without phase noise. `run.finetune` is the way in."""
