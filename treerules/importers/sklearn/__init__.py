"""scikit-learn trees and pipelines."""
