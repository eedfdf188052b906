"""What plays on Kaggle. A submission carries a copy of this package.

So its modules need only NumPy, and import the few others that are copied by relative path.
"""
