from training.loop import train as train
