"""A Qt Quick window that changes colour for each key, and takes long over `s`."""

import sys
import time

from PyQt5.QtGui import QColor, QGuiApplication, QKeyEvent
from PyQt5.QtQuick import QQuickWindow


class Window(QQuickWindow):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() == "s":
            time.sleep(0.4)
        self.setColor(QColor.fromHsv(event.key() * 7 % 360, 200, 200))


app = QGuiApplication(sys.argv)
window = Window()
window.setGeometry(0, 0, 100, 100)
window.show()
app.exec()
