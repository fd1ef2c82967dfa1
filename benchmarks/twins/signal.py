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


def angular_resampler(length, samples_per_rev, revolutions, device):
    """Sinc interpolation onto a fine angle grid, then a low-pass that is fixed in orders."""
    count = samples_per_rev * revolutions
    factor = math.ceil(3 * length / count)
    delay, lobes = 24 * factor, 8
    lags = torch.arange(-delay, delay + 1, device=device)
    lowpass = torch.sinc(0.9 * lags / factor) * torch.kaiser_window(len(lags), False, 7.0).to(
        device
    )
    size = 1 << (count * factor + 2 * delay).bit_length()
    response = torch.fft.rfft(lowpass / lowpass.sum(), size)
    grid = torch.arange(count * factor, device=device) / (samples_per_rev * factor)
    offsets = torch.arange(1 - lobes, lobes + 1, device=device)

    def resample(x, angle):
        steps = angle[0] + grid
        after = torch.searchsorted(angle, steps).clamp(1, length - 1)
        positions = after - (angle[after] - steps) / (angle[after] - angle[after - 1])
        taps = positions.floor().long()[:, None] + offsets
        lag = taps - positions[:, None]
        kernel = torch.sinc(lag) * (1 + torch.cos(math.pi / lobes * lag))
        inside = taps.clamp(0, length - 1)
        fine = (x[:, inside] * (kernel * (taps == inside))).sum(-1) / kernel.sum(-1)
        filtered = torch.fft.irfft(torch.fft.rfft(fine, size) * response, size)
        return filtered[:, delay : delay + count * factor : factor]

    return resample
