"""What every long computation needs: progress, cancelling, threads and compiled kernels."""
