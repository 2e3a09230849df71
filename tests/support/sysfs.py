"""The PCI side of a test machine's /sys."""

import shutil


class PciDevice:
    """One of the simulator's GPUs on the bus, bound to the nvidia driver."""

    def __init__(self, node, gpu, control="on", slot_lanes=16):
        self.name = node.sim.pci_address(gpu)[4:].lower()
        self.bus = node.sysfs / "bus/pci"
        self.path = node.sysfs / f"devices/pci0000:00/slot{gpu}" / self.name
        (self.path / "power").mkdir(parents=True)
        (self.path.parent / "max_link_width").write_text(f"{slot_lanes}\n")
        (self.path / "power/control").write_text(control + "\n")
        self.set_power("active")
        (self.bus / "devices").mkdir(parents=True, exist_ok=True)
        (self.bus / "devices" / self.name).symlink_to(self.path)
        self.bind("nvidia")

    def set_power(self, status):
        (draft := self.path / "power/draft").write_text(status + "\n")
        draft.replace(self.path / "power/runtime_status")

    def bind(self, driver):
        """None leaves it with no driver."""
        (self.path / "driver").unlink(missing_ok=True)
        if driver:
            (self.bus / "drivers" / driver).mkdir(parents=True, exist_ok=True)
            (self.path / "driver").symlink_to(self.bus / "drivers" / driver)
        for link in self.bus.glob(f"drivers/*/{self.name}"):
            link.unlink()
        if driver:
            (self.bus / "drivers" / driver / self.name).symlink_to(self.path)

    def remove(self):
        (self.bus / "devices" / self.name).unlink()
        self.bind(None)
        shutil.rmtree(self.path)
