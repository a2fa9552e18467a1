// The OpenIGTLink project's own library on both sides of `usbone serve`: it sends a frame as a
// scanner would, and prints the CRC-checked surface as a viewer would get it.
#include <igtlClientSocket.h>
#include <igtlImageMessage.h>
#include <igtlOSUtil.h>
#include <igtlPolyDataMessage.h>

#include <fstream>
#include <iostream>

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
  for (unsigned cell = 0; cell < surface->GetVertices()->GetNumberOfCells(); ++cell) {
    igtlUint32 index = 0;
    igtlFloat32 point[3];
    surface->GetVertices()->GetCell(cell, &index);
    surface->GetPoints()->GetPoint(index, point);
    std::cout << point[0] << ' ' << point[1] << ' ' << point[2] << '\n';
  }
}
