from training.ppo.acceleration import has_native_bf16 as has_native_bf16
