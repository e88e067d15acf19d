"""What jobs share: seeds, settings, receipts, reruns, provenance, tables and pages."""
