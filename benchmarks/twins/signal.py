"""Signal tools in PyTorch."""

import math

import torch


def standardised(windows):
    deviation, mean = torch.std_mean(windows, -1, keepdim=True, correction=0)
    return (windows - mean) / deviation


def stft(x, window_length, hop):
    window = torch.hann_window(window_length, device=x.device)
    return torch.stft(x, window_length, hop, window=window, center=False, return_complex=True)


def dual_views(x):
    masked = x * (torch.rand_like(x) >= 0.15)
    spectrum = torch.fft.rfft(x)
    scaling, turn = torch.empty((2, *spectrum.shape), device=x.device).uniform_(-1, 1)
    gain, angle = 1 + 0.2 * scaling, 0.1 * math.pi * turn
    factor = torch.complex(gain * angle.cos(), gain * angle.sin())
    return masked, torch.fft.irfft(spectrum * factor, x.shape[-1])
