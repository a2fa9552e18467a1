// The OpenIGTLink project's own library on both sides of `usbone serve`: it sends a frame as a
// scanner would, and prints the CRC-checked surface as a viewer would get it.
#include <igtlClientSocket.h>
#include <igtlImageMessage.h>
#include <igtlOSUtil.h>
#include <igtlPolyDataMessage.h>

#include <fstream>
#include <iostream>
#include <list>
#include <string>
#include <vector>

// Gives the library a socket that is already connected, since its own server listens on every
// address.
struct Inherited : igtl::ClientSocket {
  explicit Inherited(int descriptor) { m_SocketDescriptor = descriptor; }
};

int main(int, char** argv) {
  Inherited* scanner = new Inherited(std::stoi(argv[1]));
  auto viewer = igtl::ClientSocket::New();
  if (viewer->ConnectToServer("127.0.0.1", std::stoi(argv[2])) != 0) return 1;
  igtl::Sleep(500);

  auto image = igtl::ImageMessage::New();
  image->SetDeviceName("Image_Reference");
  image->SetDimensions(176, 192, 1);
  image->SetSpacing(0.2F, 0.2F, 0.2F);
  image->SetScalarTypeToUint8();
  image->AllocateScalars();
  igtl::Matrix4x4 centre = {{0, 1, 0, 5}, {-1, 0, 0, 6}, {0, 0, 1, 7}, {0, 0, 0, 1}};
  image->SetMatrix(centre);
  std::ifstream(argv[3], std::ios::binary)
      .read(static_cast<char*>(image->GetScalarPointer()), 176 * 192);
  image->Pack();
  scanner->Send(image->GetPackPointer(), image->GetPackSize());

  auto header = igtl::MessageHeader::New();
  header->InitPack();
  viewer->Receive(header->GetPackPointer(), header->GetPackSize());
  header->Unpack();
  auto surface = igtl::PolyDataMessage::New();
  surface->SetMessageHeader(header);
  surface->AllocatePack();
  viewer->Receive(surface->GetPackBodyPointer(), surface->GetPackBodySize());
  if ((surface->Unpack(1) & igtl::MessageHeader::UNPACK_BODY) == 0) return 2;
  // Slicer's converter aborts on vertex cells.
  if (surface->GetVertices()->GetNumberOfCells() != 0) return 3;
  igtl::PolyDataAttribute* attribute = surface->GetAttribute(0);
  if (attribute == nullptr || std::string(attribute->GetName()) != "confidence") return 4;
  std::vector<igtlFloat32> confidence(attribute->GetSize());
  attribute->GetData(confidence.data());
  for (unsigned line = 0; line < surface->GetLines()->GetNumberOfCells(); ++line) {
    std::list<igtlUint32> indices;
    surface->GetLines()->GetCell(line, indices);
    for (const igtlUint32 index : indices) {
      igtlFloat32 point[3];
      surface->GetPoints()->GetPoint(index, point);
      std::cout << point[0] << ' ' << point[1] << ' ' << point[2] << ' ' << confidence.at(index)
                << '\n';
    }
  }
}
