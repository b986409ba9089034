"""Fine-tuning under phase noise. `run.finetune` is the way in."""
