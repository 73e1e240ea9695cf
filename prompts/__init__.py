"""The bundled prompt templates, installed as `runner_prompts`."""
