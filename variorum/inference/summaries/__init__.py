"""From trees and parameters to a `StemmaFit`."""
