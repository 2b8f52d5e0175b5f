"""PMML trees and rule sets."""
